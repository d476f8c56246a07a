import Anthropic from "@anthropic-ai/sdk";
import { createClient } from "@supabase/supabase-js";
import { AwsClient } from "aws4fetch";
import axios from "axios";
import * as cheerio from "cheerio";
import { addBusinessDays, format, parseISO } from "date-fns";
import { fr } from "date-fns/locale/fr";
import dayjs from "dayjs";
import { GraphQLClient } from "graphql-request";
import { jwtVerify, SignJWT } from "jose";
import ky from "ky";
import { DateTime } from "luxon";
import { Octokit } from "octokit";
import OpenAI, { toFile } from "openai";
import Stripe from "stripe";
import YAML from "yaml";
import { z } from "zod";

const messages = [{ role: "user", content: "Hi" }];

const uses = {
  async stripe() {
    const stripe = new Stripe("sk_test_1");
    const customer = await stripe.customers.create({ email: "ada@example.com" });
    const charges = await stripe.charges.list().autoPagingToArray({ limit: 5 });
    const declined = await stripe.paymentIntents.confirm("pi_1").catch((error) => error.type);
    const [payload, secret] = ['{"id": "evt_1"}', "whsec_1"];
    const header = await stripe.webhooks.generateTestHeaderStringAsync({ payload, secret });
    const event = await stripe.webhooks.constructEventAsync(payload, header, secret);
    return [customer.id, charges.map(({ id }) => id), declined, event.id];
  },

  async openai() {
    const openai = new OpenAI({ apiKey: "sk-1" });
    const whole = await openai.chat.completions.create({ model: "whole", messages });
    const stream = await openai.chat.completions.create({ model: "m", messages, stream: true });
    const deltas = [];
    for await (const chunk of stream) deltas.push(chunk.choices[0].delta.content);
    const file = await toFile(new TextEncoder().encode("{}"), "a.jsonl");
    const uploaded = await openai.files.create({ file, purpose: "batch" });
    return [whole.choices[0].message.content, deltas, uploaded.id];
  },

  async "@anthropic-ai/sdk"() {
    const anthropic = new Anthropic({ apiKey: "sk-1" });
    const reply = await anthropic.messages.create({ model: "m", max_tokens: 9, messages });
    return reply.content[0].text;
  },

  async octokit() {
    const octokit = new Octokit({ auth: "ghp_1" });
    const repository = { owner: "a", repo: "b" };
    const issues = await octokit.paginate(octokit.rest.issues.listForRepo, repository);
    const { viewer } = await octokit.graphql("{ viewer { login } }");
    const missing = await octokit.rest.repos.get(repository).catch((error) => error.status);
    return [issues.map(({ number }) => number), viewer.login, missing];
  },

  async "@supabase/supabase-js"() {
    const supabase = createClient("https://api.test", "anon", {
      realtime: { transport: class {} },
    });
    return (await supabase.from("orders").select("id").eq("paid", true)).data;
  },

  async axios() {
    const api = axios.create({ baseURL: "https://api.test", timeout: 1000 });
    const { data } = await api.post("/orders", { a: 1 }, { params: { q: "é" } });
    return [data, await api.get("/gone").catch((error) => error.response.status)];
  },

  async ky() {
    const made = await ky.post("https://api.test/orders", { json: { a: 1 } }).json();
    return [made, await ky("https://api.test/flaky", { retry: { delay: () => 1 } }).text()];
  },

  "graphql-request": () =>
    new GraphQLClient("https://api.test/graphql").request("query A($id: ID) { a(id: $id) }", {
      id: 1,
    }),

  // The example that AWS gives in its description of Signature Version 4.
  async aws4fetch() {
    const secretAccessKey = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";
    const aws = new AwsClient({ accessKeyId: "AKIDEXAMPLE", secretAccessKey });
    const options = { service: "iam", region: "us-east-1", datetime: "20150830T123600Z" };
    const signed = await aws.sign(
      "https://iam.amazonaws.com/?Action=ListUsers&Version=2010-05-08",
      {
        headers: { "content-type": "application/x-www-form-urlencoded; charset=utf-8" },
        aws: { ...options, allHeaders: true },
      },
    );
    const reply = await aws.fetch("https://api.test/", { aws: options });
    return [signed.headers.get("authorization").split("=").at(-1), reply.status];
  },

  async jose() {
    const secret = new TextEncoder().encode("a secret of thirty-two characters");
    const token = await new SignJWT({ sub: "ada" })
      .setProtectedHeader({ alg: "HS256" })
      .sign(secret);
    const forged = await jwtVerify(token, secret.slice(1)).catch((error) => error.code);
    return [(await jwtVerify(token, secret)).payload.sub, forged];
  },

  zod() {
    const order = z.object({ email: z.email(), count: z.number().int().default(1) });
    return [order.parse({ email: "a@b.co" }), order.safeParse({ email: 1 }).error.issues[0].path];
  },

  "date-fns": () => format(addBusinessDays(parseISO("2030-01-31"), 2), "PPPP", { locale: fr }),
  dayjs: () => dayjs("2030-01-31").add(1, "month").format("ddd D MMM YYYY"),
  luxon: () => DateTime.fromISO("2030-01-31T09:00Z").setZone("Asia/Tokyo").toISO(),
  yaml: () => YAML.stringify(YAML.parse("{a: &x [1], b: é}")),
  cheerio: () => cheerio.load("<ul><li>a<li class=b>b &amp; c</ul>")("li.b").text(),
};

export const run = (_, params) => uses[params.package]();
