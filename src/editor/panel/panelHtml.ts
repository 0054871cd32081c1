import { randomBytes } from "node:crypto";

/** The page's shell. It holds none of the user's text: all of that arrives as messages. */
export function panelHtml(urls: { script: string; style: string }): string {
  const nonce = randomBytes(18).toString("base64");
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; base-uri 'none'`;
  const attribute = (url: string) => url.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Memstep</title>
    <link rel="stylesheet" nonce="${nonce}" href="${attribute(urls.style)}">
  </head>
  <body><script nonce="${nonce}" src="${attribute(urls.script)}"></script></body>
</html>`;
}
