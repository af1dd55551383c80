// Bundles src/ into dist/. The build runs this in a copy of this folder, beside generated/.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/index.html", "src/icon.svg"],
  outdir: "dist",
  assetNames: "[name]",
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
  bundle: true,
  format: "esm",
  target: ["chrome111", "firefox117", "safari16.5"],
  minify: true,
  metafile: true,
  logLevel: "warning",
});

// Their licences ask to go wherever the libraries go.
const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const notices = [...new Set(folders)].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const texts = readdirSync(folder)
    .filter((file) => /^licen[cs]e/i.test(file))
    .map((file) => readFileSync(`${folder}/${file}`, "utf8"));
  return [`== ${name} ${version} (${license})`, ...texts].join("\n\n");
});
writeFileSync("dist/licenses.txt", notices.join("\n\n"));
