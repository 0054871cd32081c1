import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import * as consumers from "node:stream/consumers";
import { test } from "node:test";
import { LineInput } from "../../src/editor/launching/lineInput";
import { commandLine, plainLaunch } from "../../src/editor/launching/plainLaunch";
import { readPageMessage } from "../../src/editor/panel/pageMessages";
import { labelText, markdownTable } from "../../src/editor/plainText";
import { localPath } from "../../src/editor/source/pathMappings";
import { problemsOf } from "../../src/editor/source/scanProblems";
import { prose } from "../../src/formats/markdownSyntax";
import { inert } from "../../src/formats/terminalText";
import { placeLabel } from "../../src/model/place";
import { emptyRecording } from "../../src/model/recording";
import { splitArguments, splitWords } from "../../src/session/launch/commandLine";
import { highlightLines } from "../../src/webview/parts/highlight";
import { at, leak, report } from "../editor/support/canned";

test("the host takes only well-formed messages about files that the recording names", () => {
  const recording = { ...emptyRecording(), scan: report() };
  const reveal = { type: "reveal", place: at(3) };
  assert.deepEqual(readPageMessage(reveal, recording), reveal);
  const refused = [
    null,
    "ready",
    { type: "reveal" },
    { type: "reveal", place: at(0.5) },
    { type: "reveal", place: { file: "/project/other.py", line: 1 } },
    { type: "action", action: "somethingElse" },
    { type: "recordingAction", action: "clear" },
    { type: "ask", question: "dispose" },
    { type: "askHolders", id: "1" },
  ];
  for (const data of refused) assert.equal(readPageMessage(data, recording), null, JSON.stringify(data));
});

test("a page that shows a file can neither run nor edit a program", () => {
  const read = (data: object) => readPageMessage(data, { ...emptyRecording(), scan: report() }, { readOnly: true });
  assert.ok(read({ type: "recordingAction", action: "exportHtml" }));
  assert.equal(read({ type: "action", action: "scanAgain" }), null);
  assert.equal(read({ type: "applyFix", place: at(3) }), null);
});

test("a path mapping matches whole folders, and the longest wins", () => {
  const mappings = [
    { remoteRoot: "/app", localRoot: "C:\\code\\" },
    { remoteRoot: "/app/lib/", localRoot: "/libs" },
  ];
  const mapped = ["/app/a/t.py", "/app/lib/u.py", "/apple/t.py"].map((file) => localPath(file, mappings));
  assert.deepEqual(mapped, ["C:\\code\\a\\t.py", "/libs/u.py", "/apple/t.py"]);
});

test("a notebook's cell is named by its notebook", () => {
  assert.equal(placeLabel({ file: "vscode-notebook-cell:/p/my%20run.ipynb#W1sZ%3D", line: 2 }), "my run.ipynb cell:2");
});

test("the user's text stays text", () => {
  assert.equal(markdownTable(["[a](b) <i>\n|_"], [["1"]]).split("\n")[0], "| \\[a\\](b) \\<i\\> \\|\\_ |");
  assert.doesNotMatch(labelText("hooks[0](x) $(bug)"), /\]\(|\$\(/);
  assert.equal(inert("a\x1b[2Jé\n"), "a\ufffd[2Jé\ufffd");
});

test("a scan's overrides come last", () => {
  const overrides = { env: { MODE: "off" }, args: ["--tag", "it's new"] };
  const launch = plainLaunch({ program: "t.py", args: ["-v"], env: { MODE: "on", SEED: "1" } }, overrides);
  assert.deepEqual([launch.env, launch.args], [{ MODE: "off", SEED: "1" }, ["-v", "--tag", "it's new"]]);
  const typed = plainLaunch({ module: "pkg.train", args: '--name "a b"' }, overrides);
  assert.equal(commandLine(typed), `-m pkg.train --name 'a b' --tag 'it'"'"'s new'`);
});

test("typed arguments split as in a shell, but for Windows's backslashes", () => {
  assert.deepEqual(splitWords(String.raw`--name="a b" c\ d '' $HOME`, false), ["--name=a b", "c d", "", "$HOME"]);
  assert.deepEqual(splitWords(String.raw`C:\data "D:\my runs\"`, true), ["C:\\data", "D:\\my runs\\"]);
  assert.throws(() => splitWords("--tag it's", false), /A quote is left open.*--tag it's/);
});

test("typed arguments expand as they do in a shell", () => {
  const env = { HOME: homedir(), USER: "ada", FLAGS: " -a  -b", ODD: `it's "$USER" \\`, EMPTY: "" };
  const typed = String.raw`~ ~/a a~ "~" \~ a\ ~ $USER/x $FLAGS "$FLAGS" $ODD "<$ODD>" '$USER' \$USER "\$USER" $EMPTY "$UNSET" 5$`;
  const line = `${typed} \${USER}x`;
  const inShell = execFileSync("/bin/sh", ["-c", `printf '%s\\n' ${line}`], { env, encoding: "utf8" });
  assert.deepEqual(splitArguments(line, env, false), inShell.split("\n").slice(0, -1));
  assert.deepEqual(splitArguments(String.raw`C:\$USER`, env, true), [String.raw`C:\ada`]);
});

test("a terminal's keys become edited lines, the question stays on its row, and Ctrl+D ends the input", async () => {
  let echoed = "";
  const input = new LineInput((echo) => (echoed += echo));
  input.noteOutput("loading\nSteps? ");
  for (const key of "39\x7f0\r\x04late\r") input.type(key);
  assert.equal(await consumers.text(input.lines), "30\n");
  assert.ok(echoed.includes("Steps? 3") && !echoed.includes("loading"), echoed);
});

test("figures and names are pasted as Markdown without backslashes", () => {
  for (const plain of ["20.4 MiB", "+4.5 MiB", "-3%", "Linux x86_64"]) assert.equal(prose(plain), plain);
  assert.equal(prose("1. a"), "1\\. a");
});

test("a finding is a problem at the line that keeps it, related to those that allocate", () => {
  const [problem] = problemsOf(report({ provisional: true }));
  assert.deepEqual(problem?.place, at(3));
  assert.match(problem.message, /^Provisional\. Leak: 2\.0 MiB.*\nHeld via total\.grad_fn → the autograd graph/);
  assert.deepEqual(problem.related[0], { place: at(2), message: "Allocated here: 2.0 MiB per iteration" });
});

test("every part of a report that has a line is a problem", () => {
  const problems = problemsOf(
    report({
      oom: { ...at(7), device: "cuda:0", requestedBytes: 8, allocatedBytes: 8, largest: [] },
      findings: [leak({ keptAt: null }), leak({ keptAt: null, allocatedAt: [] })],
      notes: [
        { kind: "outside", message: "no line" },
        { kind: "plateau", message: "bounded", ...at(5) },
      ],
    }),
  );
  const listed = problems.map(({ severity, place }) => `${severity} ${place.line}`);
  assert.deepEqual(listed, ["error 7", "warning 2", "warning 1", "information 5"]);
});

test("highlighting keeps every character and line, and follows a string across lines", () => {
  const lines = ["def f(x):  # <b>", '    return """a', 'if b"""', "", "\f)( broken"];
  const tokens = highlightLines(lines.join("\r\n"));
  assert.deepEqual(
    tokens.map((line) => line.map(({ text }) => text).join("")),
    lines,
  );
  assert.deepEqual(tokens[2], [{ text: 'if b"""', className: "token-string" }]);
});
