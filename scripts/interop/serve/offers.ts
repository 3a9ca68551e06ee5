// What the conformance suite's server scenarios expect a server to offer. fixture.ts serves it.
import { setTimeout as sleep } from "node:timers/promises";

export type Json = Record<string, any>;

export type Call = {
  params: Json;
  can: Json;
  notify(method: string, params: Json): void;
  log(text: string): void;
  // ask sends a request to the client, which only the older revisions can do.
  ask(request: Json): Promise<Json>;
  announce(list: string): void;
};

export type Handler = (call: Call) => Json | Promise<Json>;

export function refuse(code: number, message: string, data?: Json): never {
  throw { code, message, data };
}

const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const wav = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";
const text = (text: string): Json => ({ type: "text", text });
const image = { type: "image", data: png, mimeType: "image/png" };
const embedded = (uri: string): Json => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "A heron." } });
const blocks = (...content: Json[]): Json => ({ content });
const say = (value: unknown): Json => blocks(text(typeof value === "string" ? value : JSON.stringify(value)));
const messages = (...content: Json[]): Json => ({ messages: content.map((content) => ({ role: "user", content })) });

const string = { type: "string" };
const form = (properties: Json, message = "Fill this in."): Json => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});
const sample = (prompt: string): Json => ({
  method: "sampling/createMessage",
  params: { ...messages(text(prompt)), maxTokens: 100 },
});
const roots = { method: "roots/list", params: {} };
const name = form({ name: string });

const needs = (inputRequests: Json, requestState?: string): Json => ({ resultType: "input_required", inputRequests, requestState });

// asking asks until each request has its answer.
function asking(requests: Json, state?: string, finish = (answers: Json) => say({ "state-ok": true, answers })): Handler {
  return ({ params }) => {
    if (params.requestState !== undefined && params.requestState !== state) refuse(-32602, "the state was changed");
    const answered = Object.keys(requests).every((key) => params.inputResponses?.[key]?.constructor === Object);
    return answered ? finish(params.inputResponses) : needs(requests, state);
  };
}

async function inSteps(step: (percent: number) => void): Promise<Json> {
  for (const percent of [0, 50, 100]) {
    step(percent);
    await sleep(50);
  }
  return say("done");
}

function grow(list: Record<string, Handler>, kind: string, added: Handler): Handler {
  return (call) => {
    list[`added_${Object.keys(list).length}`] = added;
    call.announce(kind);
    return say("added");
  };
}

const options = ["option1", "option2", "option3"];
const titled = options.map((title, i) => ({ const: `value${i + 1}`, title }));

export const prompts: Record<string, Handler> = {
  test_simple_prompt: () => messages(text("Count the herons.")),
  test_prompt_with_arguments: ({ params }) => messages(text(JSON.stringify(params.arguments))),
  test_prompt_with_embedded_resource: ({ params }) => messages(embedded(params.arguments.resourceUri)),
  test_prompt_with_image: () => messages(image, text("What is this?")),
  test_input_required_result_prompt: asking({ user_context: form({ context: string }) }, undefined, (answers) =>
    messages(text(JSON.stringify(answers))),
  ),
};

export const tools: Record<string, Handler> = {
  test_simple_text: () => say("A heron."),
  test_image_content: () => blocks(image),
  test_audio_content: () => blocks({ type: "audio", data: wav, mimeType: "audio/wav" }),
  test_embedded_resource: () => blocks(embedded("test://embedded-resource")),
  test_multiple_content_types: () => blocks(text("Three kinds."), image, embedded("test://mixed-content-resource")),
  test_error_handling: () => ({ ...say("Out of herons."), isError: true }),
  test_tool_with_logging: (call) => inSteps((percent) => call.log(`at ${percent}`)),
  test_logging_tool: (call) => inSteps((percent) => call.log(`at ${percent}`)),
  test_tool_with_progress: ({ params, notify }) =>
    inSteps((progress) => {
      const progressToken = params._meta?.progressToken;
      if (progressToken !== undefined) notify("notifications/progress", { progressToken, progress, total: 100 });
    }),
  test_sampling: async ({ params, ask }) => say(await ask(sample(params.arguments.prompt))),
  test_elicitation: async ({ params, ask }) => say(await ask(form({ username: string, email: string }, params.arguments.message))),
  test_elicitation_sep1034_defaults: async ({ ask }) =>
    say(
      await ask(
        form({
          name: { ...string, default: "John Doe" },
          age: { type: "integer", default: 30 },
          score: { type: "number", default: 95.5 },
          status: { ...string, enum: ["active", "inactive", "pending"], default: "active" },
          verified: { type: "boolean", default: true },
        }),
      ),
    ),
  test_elicitation_sep1330_enums: async ({ ask }) =>
    say(
      await ask(
        form({
          untitledSingle: { ...string, enum: options },
          titledSingle: { ...string, oneOf: titled },
          legacyEnum: { ...string, enum: ["opt1", "opt2", "opt3"], enumNames: options },
          untitledMulti: { type: "array", items: { ...string, enum: options } },
          titledMulti: { type: "array", items: { anyOf: titled } },
        }),
      ),
    ),
  test_missing_capability: ({ can }) =>
    can.sampling ? say("able") : refuse(-32021, "it needs sampling", { requiredCapabilities: { sampling: {} } }),
  test_streaming_elicitation: asking({ user_name: name }),
  test_input_required_result_elicitation: asking({ user_name: name }),
  test_input_required_result_sampling: asking({ capital_question: sample("Name a capital.") }),
  test_input_required_result_list_roots: asking({ client_roots: roots }),
  test_input_required_result_request_state: asking({ confirm: form({ ok: { type: "boolean" } }) }, "kept"),
  test_input_required_result_tampered_state: asking({ confirm: form({ ok: { type: "boolean" } }) }, "sealed"),
  test_input_required_result_multiple_inputs: asking({ user_name: name, greeting: sample("Greet."), client_roots: roots }, "three"),
  test_input_required_result_multi_round: ({ params }) => {
    if (params.requestState === "second") return say(params.inputResponses);
    return params.requestState === "first" ? needs({ step2: form({ color: string }) }, "second") : needs({ step1: name }, "first");
  },
  test_input_required_result_capabilities: (call) =>
    asking({ ...(call.can.elicitation && { user_name: name }), ...(call.can.sampling && { greeting: sample("Greet.") }) })(call),
};
tools.test_trigger_tool_change = grow(tools, "tools", tools.test_simple_text);
tools.test_trigger_prompt_change = grow(prompts, "prompts", prompts.test_simple_prompt);

export const resources: Record<string, Json> = {
  "test://static-text": { mimeType: "text/plain", text: "A heron." },
  "test://static-binary": { mimeType: "image/png", blob: png },
  "test://watched-resource": { mimeType: "text/plain", text: "Still a heron." },
};
