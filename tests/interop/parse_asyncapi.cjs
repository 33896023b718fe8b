// Prints what the official parser makes of each AsyncAPI file that is named, as a JSON list.
const { readFileSync } = require("node:fs");
const { Parser } = require("@asyncapi/parser");

async function report(parser, path) {
  const { document, diagnostics } = await parser.parse(readFileSync(path, "utf8"));
  const errorsAndWarnings = diagnostics.filter(({ severity }) => severity <= 1);
  return {
    problems: errorsAndWarnings.map(({ message, path }) => `${path.join("/")}: ${message}`),
    messages: document?.allMessages().all().map((message) => message.name()) ?? null,
  };
}

async function main(paths) {
  const parser = new Parser();
  const reports = [];
  for (const path of paths) reports.push(await report(parser, path));
  console.log(JSON.stringify(reports));
}

main(process.argv.slice(2));
