// Like write_langgraph.py, for LangGraph.js.
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, AIMessageChunk, RemoveMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import {
  Annotation, Command, DeltaChannel, END, MessagesAnnotation, START, Send, StateGraph, interrupt,
  messagesDeltaReducer,
} from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createAgent, humanInTheLoopMiddleware } from "langchain";

const State = Annotation.Root({ ...MessagesAnnotation.spec, topic: Annotation() });
const Deltas = Annotation.Root({
  messages: () => new DeltaChannel(messagesDeltaReducer, { snapshotFrequency: 3 }),
});

class Scripted extends BaseChatModel {
  constructor(...replies) {
    super({});
    this.replies = replies;
  }
  _llmType() {
    return "scripted";
  }
  bindTools = () => this;
  _generate = async () => ({ generations: [{ text: "", message: this.replies.shift() }] });
}

const weather = tool(({ city }) => `Sunny in ${city}`, {
  name: "weather",
  description: "The weather in a city.",
  schema: { type: "object", properties: { city: { type: "string" } } },
});
const calls = (...cities) => new AIMessage({
  content: "",
  tool_calls: cities.map((city) => ({ id: city, name: "weather", args: { city }, type: "tool_call" })),
});

const reply = () => ({ messages: [new AIMessage("Très bien, 你好")], topic: "greeting" });
const call = () => ({ messages: [calls("Oslo", "Lima")] });
const answer = async ({ messages }) => ({
  messages: await Promise.all(messages.at(-1).tool_calls.map((asked) => weather.invoke(asked))),
});
const ask = () => ({ topic: interrupt({ question: "Go on?" }) });
const crash = () => {
  throw new RangeError("the line is down");
};
const stray = () => ({ messages: [new ToolMessage({ content: "Sunny", tool_call_id: "nobody" })] });
const forgetCall = ({ messages }) => ({ messages: [new RemoveMessage({ id: messages[1].id })] });
const stream = () => {
  const chunk = (fields) => new AIMessageChunk({ content: "", tool_call_chunks: [{ index: 0, ...fields }] });
  const start = chunk({ id: "Oslo", name: "weather", args: '{"city": ' });
  return { messages: [start.concat(chunk({ args: '"Oslo"}' }))] };
};
const blocks = () => ({
  messages: [new AIMessage({
    contentBlocks: [{ type: "text", text: "In blocks" }],
    usage_metadata: { input_tokens: 3, output_tokens: undefined },
  })],
});
const oddValues = () => ({
  topic: { set: new Set(["a"]), map: new Map([["k", 1]]), gone: undefined, list: [undefined] },
});

function line(...nodes) {
  const builder = new StateGraph(State);
  let last = START;
  for (const node of nodes) {
    const name = typeof node === "function" ? node.name : "inner";
    builder.addNode(name, node).addEdge(last, name);
    last = name;
  }
  return builder.addEdge(last, END);
}

function fanOut(work = answer) {
  const sends = ({ messages }) =>
    messages.at(-1).tool_calls.map(({ id }) => new Send("work", { messages: [calls(id)] }));
  return new StateGraph(State).addNode({ call, work, reply })
    .addEdge(START, "call").addConditionalEdges("call", sends, ["work"]).addEdge("work", "reply");
}

const deltas = (second) => new StateGraph(Deltas).addSequence({ call, second }).addEdge(START, "call");

const joined = (options) => new StateGraph(State)
  .addNode({ call, look: () => ({ topic: "sky" }) }).addNode("answer", answer, options)
  .addEdge(START, "call").addEdge(START, "look").addEdge(["call", "look"], "answer");

function threads(checkpointer) {
  const saved = (builder, ...interruptBefore) => builder.compile({ checkpointer, interruptBefore });
  const agent = (...middleware) => {
    const model = new Scripted(calls("Oslo", "Lima"), new AIMessage("Sunny in both"));
    return createAgent({ model, tools: [weather], checkpointer, middleware }).graph;
  };
  const review = () => humanInTheLoopMiddleware({ interruptOn: { weather: true } });
  const [hi, more] = ["Hi, I am Émile", "And now?"].map((content) => (
    { messages: [{ role: "user", content }] }
  ));
  const yes = new Command({ resume: "yes" });
  const approve = new Command({ resume: { decisions: [{ type: "approve" }, { type: "approve" }] } });
  return {
    chat: [saved(line(reply)), hi, more],
    tool_round: [saved(line(call, answer, reply)), hi, more],
    streamed: [saved(line(stream, answer, reply)), hi],
    blocks: [saved(line(blocks)), hi],
    odd_values: [saved(line(reply, oddValues)), hi],
    agent: [agent(), hi],
    agent_paused: [agent(review()), hi],
    agent_resumed: [agent(review()), hi, approve],
    sends: [saved(fanOut()), hi, more],
    sends_at_breakpoint: [saved(fanOut(), "work"), hi],
    sends_paused: [saved(fanOut(ask)), hi],
    join: [saved(joined()), hi],
    join_at_breakpoint: [saved(joined(), "answer"), hi],
    deferred: [saved(line(call).addNode("answer", answer, { defer: true }).addEdge("call", "answer")), hi],
    deferred_at_breakpoint: [saved(joined({ defer: true }), "answer"), hi],
    deltas: [saved(deltas(answer)), hi, more, more, more],
    deltas_unanswered: [saved(deltas(() => ({}))), hi, more],
    second_breakpoint: [saved(line(call, answer, reply), "answer"), hi, null, more],
    paused: [saved(line(call, ask, answer)), hi],
    resumed: [saved(line(call, ask, answer, reply)), hi, yes],
    subgraph: [saved(line(line(call, answer).compile(), reply)), hi, more],
    subgraph_paused: [saved(line(line(call, ask, answer).compile(), reply)), hi],
    subgraph_resumed: [saved(line(line(call, ask, answer).compile(), reply)), hi, yes],
    failed: [saved(line(reply, crash)), hi],
    sends_failed: [saved(fanOut(crash)), hi],
    subgraph_failed: [saved(line(line(reply, crash).compile())), hi],
    ended_on_call: [saved(line(call)), hi],
    unanswered: [saved(line(call, reply)), hi],
    streamed_unanswered: [saved(line(stream, reply)), hi],
    talked_over_pause: [saved(line(call, ask, answer)), hi, more],
    orphan: [saved(line(stray, reply)), hi],
    call_removed: [saved(line(call, answer, forgetCall)), hi],
  };
}

async function run(thread_id, graph, ...inputs) {
  const config = { configurable: { thread_id } };
  for (const given of inputs) {
    await graph.invoke(given, config).catch((error) => {
      if (!(error.errors ?? [error]).every((cause) => cause instanceof RangeError)) throw error;
    });
  }
  const { values, tasks } = await graph.getState(config);
  return {
    keys: Object.keys(values).sort(),
    next: tasks.map((task) => task.name).sort(),
    interrupts: tasks.flatMap((task) => task.interrupts.map((asked) => asked.value)),
    messages: values.messages.map((m) => (
      [m.type, m.content, m.name ?? null, (m.tool_calls ?? []).map((asked) => asked.args)]
    )),
  };
}

const accounts = {};
for (const place of process.argv.slice(2)) {
  const saver = (place.includes("://") ? PostgresSaver : SqliteSaver).fromConnString(place);
  await saver.setup();
  accounts[place] = {};
  for (const [name, plan] of Object.entries(threads(saver))) {
    accounts[place][name] = await run(name, ...plan);
  }
  await saver.end?.();
}
console.log(JSON.stringify(accounts));
