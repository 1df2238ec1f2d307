import { readdirSync } from "node:fs";
import { join } from "node:path";

const { DefaultArtifactClient } = await import(`${process.env.TEST_NODE_MODULES}/@actions/artifact/lib/artifact.js`);

const folder = process.env.INPUT_PATH;
const files = readdirSync(folder).filter((name) => !name.startsWith(".")).map((name) => join(folder, name));
if (files.length > 0 || process.env["INPUT_IF-NO-FILES-FOUND"] !== "ignore") {
  await new DefaultArtifactClient().uploadArtifact(process.env.INPUT_NAME, files, folder);
}
