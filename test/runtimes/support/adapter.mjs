// Usage: adapter.mjs COMMAND... A minimal debug adapter around stepper.jl or stepper.lua, since no registry serves
// the real ones. A stepper reads "next", "continue LINES" or "evaluate CODE", and answers on lines that start with \x01.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

let [seq, pending] = [1, Buffer.alloc(0)];
let [child, launch, breakpoints, stack] = [null, null, [], []];
const evaluations = [];

function send(message) {
  const body = JSON.stringify({ ...message, seq: seq++ });
  process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}
const event = (name, body) => send({ type: "event", event: name, body });
const respond = ({ seq, command }, body) => send({ type: "response", request_seq: seq, command, success: true, body });
const tell = (line) => child.stdin.write(`${line}\n`);

function fromStepper(line) {
  const [kind, first, second, text] = line.split("\t");
  if (kind === "\x01result") return respond(evaluations.shift(), { result: first });
  if (kind !== "\x01stopped") return event("output", { category: "stdout", output: `${line}\n` });
  stack = second.split(",").map((at, id) => ({ id, line: Number(at), source: { path: launch.program } }));
  event("stopped", { reason: first, threadId: 1, text });
}

function handle(request) {
  const { command, arguments: args } = request;
  if (command === "evaluate") return evaluations.push(request) && tell(`evaluate ${args.expression}`);
  if (command === "setBreakpoints") breakpoints = args.breakpoints.map(({ line }) => line);
  respond(request, { stackFrames: stack, breakpoints: breakpoints.map((line) => ({ line, verified: true })) });
  if (command === "launch") {
    launch = args;
    event("initialized");
  } else if (command === "configurationDone") {
    child = spawn(process.argv[2], [...process.argv.slice(3), launch.program], { stdio: ["pipe", "pipe", "inherit"] });
    createInterface(child.stdout).on("line", fromStepper);
    child.on("close", () => event("terminated"));
  }
  if (command === "next") tell("next");
  if (command === "continue" || command === "configurationDone") tell(`continue ${breakpoints.join(" ")}`);
  if (command === "disconnect") child?.kill("SIGKILL");
}

process.stdin.on("data", (chunk) => {
  pending = Buffer.concat([pending, chunk]);
  for (let header; (header = /^Content-Length: (\d+)\r\n\r\n/.exec(pending.toString("latin1", 0, 40)));) {
    const end = header[0].length + Number(header[1]);
    if (pending.length < end) return;
    handle(JSON.parse(pending.toString("utf8", header[0].length, end)));
    pending = pending.subarray(end);
  }
});
