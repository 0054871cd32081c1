// One file with the panel's own page and a recording. Its policy forbids every request.
import { createHash } from "node:crypto";
import { comparisonTitle, type RunNames } from "../analysis/comparisonTitle";
import { REPORT_ELEMENT_ID, type EmbeddedReport } from "../model/embeddedReport";
import { fileName } from "../model/place";
import { entriesOf, type Recording } from "../model/recording";
import { hideHomesIn, homeHider } from "./homeFolders";

export interface PageAssets {
  script: string;
  style: string;
}

const allow = (code: string) => `'sha256-${createHash("sha256").update(code).digest("base64")}'`;

/** A browser hashes an element's text after it has made every line end a line feed. */
const withLineFeeds = (code: string) => code.replace(/\r\n?/g, "\n");

export function htmlReport(recording: Recording, assets: PageAssets, before?: Recording, names?: RunNames): string {
  const hide = homeHider();
  const report: EmbeddedReport = { entries: entriesOf(recording), before: before && entriesOf(before), names };
  const data = JSON.stringify(hideHomesIn(report, hide)).replaceAll("<", "\\u003c");
  const subject = before ? hide(comparisonTitle(before, recording, names)) : fileName(hide(recording.program));
  const title = subject.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const style = withLineFeeds(assets.style);
  const script = withLineFeeds(assets.script)
    .replace(/^\/\/# sourceMappingURL=.*$/m, "")
    .replace(/<(?=\/script|!--)/gi, "\\x3c");
  const policy = `default-src 'none'; script-src ${allow(script)}; style-src ${allow(style)}; img-src data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${title} · Memstep</title>
<style>${style}</style>
</head>
<body>
<noscript>This report needs JavaScript. It makes no request.</noscript>
<script type="application/json" id="${REPORT_ELEMENT_ID}">${data}</script>
<script>${script}</script>
</body>
</html>
`;
}
