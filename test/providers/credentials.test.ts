import { generateKeyPairSync } from "node:crypto";
import { Sha256 } from "@aws-crypto/sha256-js";
import { ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { SignatureV4 } from "@smithy/signature-v4";
import { jwtVerify } from "jose";
import { describe, expect, it } from "vitest";
import { Agent, SERVICE_ACCOUNT_TOKEN } from "../../simulator/index.ts";
import { routeOf } from "../../src/protocols/routes.ts";
import { addressOf, resolveUpstream, sealCredential } from "../../src/upstreams/config.ts";
import { inside } from "../support/inside.ts";
import { bash, OUTPUT, retrieve, STORED, startRig } from "./rig.ts";
import * as sdk from "./sdks.ts";

const { sim, gateway, connect, agentFor } = await startRig();

describe("AWS keys", () => {
  const keys = {
    accessKeyId: "AKIAMADEUP",
    secretAccessKey: "made/up+secret",
    sessionToken: "made-up-session",
  };
  const signing = (key: string) => ({
    authSchemePreference: ["sigv4"],
    credentials: { accessKeyId: key, secretAccessKey: "unused", sessionToken: "the-caller's" },
  });

  async function signatureByAws({ method, path, headers, bytes }) {
    const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
    const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
    const signer = new SignatureV4({
      credentials: keys,
      region: "eu-west-1",
      service: "bedrock",
      sha256: Sha256,
      applyChecksum: false,
    });
    const request = {
      method,
      path,
      body: bytes,
      headers: Object.fromEntries(names.map((name) => [name, headers[name]])),
    };
    return (await signer.sign(request, { signingDate })).headers.authorization;
  }

  it("signs every rewritten request as AWS's own signer does", async () => {
    const tenant = await connect("bedrock", { region: "eu-west-1", credential: { type: "aws", ...keys } });
    const client = sdk.bedrockRuntime(tenant, signing(tenant.key));
    const send = sdk.converseLoop(client, true);
    sim.queue({ calls: [bash] }, (seen) => ({ calls: [retrieve(seen, '"id": 9,')] }));
    await send("Check 🙂");
    await send([OUTPUT]);
    const modelId = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a(b)";
    await client.send(
      new ConverseCommand({ modelId, messages: [{ role: "user", content: [{ text: "Hello." }] }] }),
    );

    expect(sim.requests).toHaveLength(4);
    expect(sim.seen.model).toBe(modelId);
    for (const request of sim.requests)
      expect(request.headers.authorization).toBe(await signatureByAws(request));
  });

  it("refuses a caller's own signature, which could never be valid upstream", async () => {
    const agent = await agentFor("converse", undefined);
    const authorization =
      "AWS4-HMAC-SHA256 Credential=AKIAOWN/20261225/us-east-1/bedrock/aws4_request, Signature=0";
    agent.options.headers = { authorization, "x-trimtab-key": agent.options.key };
    await expect(agent.say("Hello.")).rejects.toThrow(/cannot pass through a gateway/);
  });
});

describe("a stored key", () => {
  it.each([
    ["azure", "/anthropic/v1/messages", "x-api-key", STORED],
    ["gemini", "/v1beta/openai/chat/completions", "authorization", `Bearer ${STORED}`],
    ["bedrock", "/openai/v1/chat/completions", "authorization", `Bearer ${STORED}`],
  ])("of kind %s goes to %s in %s", async (kind, path, header, value) => {
    const { key } = await connect(kind);
    const body = { model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hello." }] };
    expect((await gateway.api("POST", `/u/cloud${path}`, { token: key, body })).status).toBe(200);
    expect(sim.last.headers[header]).toBe(value);
  });

  it("serves Responses on Azure's v1 path", async () => {
    await (await agentFor("responses", "azure")).say("Hello.");
    expect(sim.last).toMatchObject({ path: "/openai/v1/responses", headers: { "api-key": STORED } });
  });
});

describe("a Vertex service account", () => {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const pem = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  const tokenUri = `${sim.url}/oauth2/token`;

  async function sender(clientEmail: string, key = pem) {
    const credential = { type: "service_account", clientEmail, privateKey: key, tokenUri };
    return sdk.claudeLoop(sdk.vertexClaude(await connect("vertex", { credential })), false, sdk.CLAUDE);
  }

  it.each([
    ["as issued", pem],
    ["with CRLF", pem.replaceAll("\n", "\r\n")],
    ["with JSON's escapes", pem.replaceAll("\n", "\\n")],
  ])("exchanges one signed assertion for a token, given its key %s", async (_name, key) => {
    const send = await sender("gateway@demo.example", key);
    await send("One.");
    await send("Two.");
    expect(sim.requests.map(({ credential }) => credential)).toEqual([
      "",
      SERVICE_ACCOUNT_TOKEN,
      SERVICE_ACCOUNT_TOKEN,
    ]);
    const assertion = new URLSearchParams(sim.requests[0].text).get("assertion");
    const { payload } = await jwtVerify(assertion, publicKey, {
      issuer: "gateway@demo.example",
      audience: tokenUri,
    });
    expect(payload.scope).toBe("https://www.googleapis.com/auth/cloud-platform");
  });

  it("says why it got no token", async () => {
    await expect((await sender("a@demo.example", "not a key"))("Hello.")).rejects.toThrow(/not an RSA key/);
    sim.fail({ type: "status", status: 400, body: { error: "invalid_grant" } });
    await expect((await sender("b@demo.example"))("Hello.")).rejects.toThrow(/invalid_grant/);
  });

  it("is renewed before its hour is up", async () => {
    const send = await sender("renewed@demo.example");
    await send("One.");
    await gateway.advanceClock(56 * 60_000);
    await send("Two.");
    expect(sim.requests.filter(({ path }) => path === "/oauth2/token")).toHaveLength(2);
  });
});

describe("access", () => {
  it.each([
    ["gemini", "/v1beta/cachedContents"],
    ["gemini", "/upload/v1beta/files"],
    ["gemini", `/v1beta/models/${sdk.GEMINI}:batchGenerateContent`],
    ["vertex", "/v1/projects/demo/locations/global/batchPredictionJobs"],
    ["vertex", "/v1/projects/demo/locations/global/endpoints/1:undeployModel"],
    ["bedrock", "/async-invoke"],
    ["azure", "/openai/files"],
    ["azure", "/openai/deployments/gpt-5.5/images/generations"],
  ])("a stored %s credential does not reach %s", async (kind, path) => {
    const { key } = await connect(kind);
    expect((await gateway.api("POST", `/u/cloud${path}`, { token: key, body: {} })).status).toBe(403);
    expect(sim.requests).toEqual([]);
  });

  it.each([
    ["gemini", "/v1beta/models/costly:generateContent"],
    ["bedrock", "/model/costly/invoke"],
    ["bedrock", "/model/costly/converse"],
    ["vertex", "/v1/projects/demo/locations/global/publishers/anthropic/models/costly:rawPredict"],
    ["azure", "/openai/deployments/costly/embeddings"],
  ])("a key's models are checked against the %s path %s, whatever the body says", async (kind, path) => {
    const { id } = await connect(kind);
    const { body } = await gateway.api("POST", `/api/tenants/${id}/keys`, {
      body: { name: "cheap", models: ["cheap"] },
    });
    const answer = await gateway.api("POST", `/u/cloud${path}`, {
      token: body.key,
      body: { model: "cheap" },
    });
    expect([answer.status, JSON.stringify(answer.body)]).toEqual([403, expect.stringContaining("costly")]);
  });

  it("a cloud's path at the root goes to the tenant's only upstream of that kind", async () => {
    const { key } = await connect("bedrock");
    const agent = new Agent({ protocol: "converse", baseUrl: gateway.url, key });
    await agent.say("Hello.");
    expect(sim.last.credential).toBe(STORED);

    const other = await connect("bedrock");
    await gateway.api("PUT", `/api/tenants/${other.id}/upstreams/second`, {
      body: { kind: "bedrock", baseUrl: sim.url },
    });
    await expect(agent.fork({ key: other.key }).say("Hello.")).rejects.toThrow(/has several: cloud, second/);
  });
});

describe("account headers", () => {
  const theirs = {
    "openai-organization": "org-own",
    "openai-project": "own",
    "anthropic-workspace-id": "own",
  };
  const seen = () => Object.keys(theirs).map((name) => sim.last.headers[name]);

  it("are the upstream's with a stored credential, and the caller's with their own", async () => {
    const { key, url } = await connect("openai", { accountHeaders: { "openai-project": "team" } });
    const agent = new Agent({ protocol: "chat", baseUrl: url, key, headers: theirs });
    await agent.say("Hello.");
    expect(seen()).toEqual([undefined, "team", undefined]);
    await agent.fork({ key: "sk-own", headers: { ...theirs, "x-trimtab-key": key } }).say("Hello.");
    expect(seen()).toEqual(Object.values(theirs));
  });

  it("that choose a route through Portkey replace all of the caller's", async () => {
    const { key, url } = await connect("openai", { accountHeaders: { "x-portkey-provider": "openai" } });
    const headers = { "x-portkey-provider": "other", "x-portkey-custom-host": "https://elsewhere.example" };
    await new Agent({ protocol: "chat", baseUrl: url, key, headers }).say("Hello.");
    expect(Object.entries(sim.last.headers).filter(([name]) => name.includes("portkey"))).toEqual([
      ["x-portkey-provider", "openai"],
    ]);
  });

  it.each([{ authorization: "x" }, { "openai-project": "a\nb" }])("cannot be %j", async (accountHeaders) => {
    const body = { accountHeaders };
    expect((await gateway.api("PUT", "/api/tenants/local/upstreams/openai", { body })).status).toBe(400);
  });
});

describe("a path at the root that is not one provider's alone", () => {
  it.each([
    ["/inference-profiles", "any", "bedrock"],
    ["/v1/models", "ABSKmadeup", "bedrock"],
    ["/v1/files", "sk-ant-oat01-made-up", "anthropic"],
    ["/v1/models", "ya29.made-up", "vertex"],
    ["/v1/files", "any", "openai"],
    ["/files", "sk-made-up", "openai"],
    ["/something-new", "any", undefined],
  ])("such as %s with the token %s is for %s", (path, token, provider) => {
    expect(routeOf("GET", path, new Headers({ authorization: `Bearer ${token}` })).provider).toBe(provider);
  });

  it("is sent nowhere if nothing says whose it is", async () => {
    const headers = { "x-trimtab-key": gateway.key };
    const { status, body } = await gateway.api("GET", "/something-new", { token: "own", headers });
    expect([status, body.error.code, sim.requests]).toEqual([404, "unknown_path", []]);
  });
});

describe("a Vertex region", () => {
  it.each([
    ["global", "https://aiplatform.googleapis.com"],
    ["us", "https://aiplatform.us.rep.googleapis.com"],
    ["eu", "https://aiplatform.eu.rep.googleapis.com"],
    ["europe-west1", "https://europe-west1-aiplatform.googleapis.com"],
  ])("%s is served by %s", (region, address) => {
    expect(addressOf({}, { kind: "vertex", region })).toBe(address);
  });

  it("keeps the credential that the first release stored for it, and no other region's", async () => {
    const { cipher } = (await inside(gateway)).principal;
    const key = { type: "key", key: STORED };
    const credential = await sealCredential(cipher, "https://eu-aiplatform.googleapis.com", key);
    const resolve = (region) =>
      resolveUpstream({}, cipher, { name: "v", config: { kind: "vertex", region }, credential });
    expect([(await resolve("eu")).credential, (await resolve("us")).credential]).toEqual([key, undefined]);
  });
});

it("a background job is started only where its result can be had, and is given no hidden tool", async () => {
  const { key, url } = await connect("openai");
  const agent = new Agent({ protocol: "responses", baseUrl: url, key, extra: { background: true } });
  await expect(agent.fork().say("Hello.")).rejects.toThrow(/403.*background job/);
  expect(sim.requests).toEqual([]);
  await agent.fork({ stream: true }).say("Hello.");
  await agent.fork({ key: "sk-own", headers: { "x-trimtab-key": key } }).say("Hello.");
  expect(sim.requests.map(({ seen }) => seen.tools.length)).toEqual([1, 1]);
});
