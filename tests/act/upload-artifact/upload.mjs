import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

const { DefaultArtifactClient } = await import(`${process.env.TEST_NODE_MODULES}/@actions/artifact/lib/artifact.js`);

const path = process.env.INPUT_PATH;
const isFolder = statSync(path).isDirectory();
const files = isFolder ? readdirSync(path).map((name) => join(path, name)) : [path];
await new DefaultArtifactClient().uploadArtifact(process.env.INPUT_NAME, files, isFolder ? path : dirname(path));
