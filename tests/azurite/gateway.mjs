// An HTTPS proxy on loopback that makes Azurite look like an Azure cloud to the engines.
// It answers every host name itself, so no name has to resolve and nothing leaves the machine.
//
// usage: gateway.mjs AZURITE_PORT ACCOUNT ACCOUNT_KEY CERTIFICATE PRIVATE_KEY
// It creates the container `states`, and then prints its port and two SAS tokens as JSON.

import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";

const [azuritePort, account, accountKey, certificate, privateKey] = process.argv.slice(2);

const cloud = {
  name: "Test",
  resourceManager: "https://management.azure.test/",
  microsoftGraphResourceId: "https://graph.azure.test/",
  graph: "https://graph.azure.test/",
  authentication: {
    loginEndpoint: "https://login.azure.test/",
    audiences: ["https://management.azure.test/"],
    tenant: "common",
    identityProvider: "AAD",
  },
  suffixes: { storage: "azure.test" },
};

function sasToken(permissions) {
  const fields = { sp: permissions, ss: "b", srt: "sco", se: "2999-01-01T00:00:00Z", sv: "2019-12-12" };
  const signed = [account, fields.sp, fields.ss, fields.srt, "", fields.se, "", "", fields.sv, ""].join("\n");
  const sig = createHmac("sha256", Buffer.from(accountKey, "base64")).update(signed).digest("base64");
  return new URLSearchParams({ ...fields, sig }).toString();
}

function answer(request, response) {
  const { method, url: path, headers } = request;
  if (headers.host.startsWith(`${account}.blob.`)) {
    const forwarded = http.request({ host: "127.0.0.1", port: azuritePort, method, path, headers }, (reply) => {
      response.writeHead(reply.statusCode, reply.rawHeaders);
      reply.pipe(response);
    });
    request.pipe(forwarded);
  } else if (path.startsWith("/metadata/endpoints")) {
    // The oldest engines ask for a version of this API that lists several clouds.
    response.setHeader("Content-Type", "application/json");
    response.end(JSON.stringify(path.includes("2020-06-01") ? [cloud] : cloud));
  } else {
    response.writeHead(404).end();
  }
}

const [read, write] = ["rl", "rwdlac"].map(sasToken);
const container = `http://127.0.0.1:${azuritePort}/${account}/states?restype=container&${write}`;
const created = await fetch(container, { method: "PUT" });
if (!created.ok) {
  throw new Error(`Azurite did not create the container: ${await created.text()}`);
}

const secure = https.createServer({ cert: readFileSync(certificate), key: readFileSync(privateKey) }, answer);
const proxy = http.createServer().on("connect", (_, socket) => {
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  secure.emit("connection", socket);
});
proxy.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ port: proxy.address().port, read, write })));
