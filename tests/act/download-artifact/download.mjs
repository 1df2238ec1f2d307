import { join } from "node:path";

const { DefaultArtifactClient } = await import(`${process.env.TEST_NODE_MODULES}/@actions/artifact/lib/artifact.js`);

const client = new DefaultArtifactClient();
const { artifacts } = await client.listArtifacts({ latest: true });
const wanted = artifacts.filter(({ name }) => name.startsWith(process.env.INPUT_PATTERN.replace("*", "")));
const folderOf = (name) => (wanted.length > 1 ? join(process.env.INPUT_PATH, name) : process.env.INPUT_PATH);
await Promise.all(wanted.map(({ id, name }) => client.downloadArtifact(id, { path: folderOf(name) })));
