import { readdirSync } from "node:fs";
import { join } from "node:path";

const library = await import(`${process.env.TEST_NODE_MODULES}/@actions/artifact/lib/artifact.js`);

const [client, name, folder] = [new library.DefaultArtifactClient(), process.env.INPUT_NAME, process.env.INPUT_PATH];
const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
const files = entries.filter((one) => one.isFile() && !one.name.startsWith(".")).map((one) => join(one.parentPath, one.name));
if (files.length > 0 || process.env["INPUT_IF-NO-FILES-FOUND"] !== "ignore") {
  if (process.env.INPUT_OVERWRITE === "true") {
    await client.deleteArtifact(name).catch((error) => {
      if (!(error instanceof library.ArtifactNotFoundError)) throw error;
    });
  }
  await client.uploadArtifact(name, files, folder);
}
