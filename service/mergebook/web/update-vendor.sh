#!/bin/sh
# Copies the page's libraries from npm into static/vendor. To update one, change its version here and run this.
set -eu
vendor=$(cd "$(dirname "$0")" && pwd)/static/vendor
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
for package in preact@11.3.0 htm@3.1.1 swagger-ui-dist@5.36.0; do
  mkdir "${package%@*}"
  tar -xzf "$(npm pack --silent "$package")" -C "${package%@*}" --strip-components 1
done

# A browser cannot resolve a package's name, and the source maps are not shipped.
take() { sed -e 's|from"preact"|from"./preact.js"|' -e 's|^//# sourceMappingURL=.*||' -e 's|/\*# sourceMappingURL=.*\*/||' "$1" > "$vendor/$2"; }
rm -rf "$vendor"
mkdir "$vendor"
take preact/dist/preact.mjs preact.js
take preact/hooks/dist/hooks.mjs preact-hooks.js
take preact/LICENSE preact.LICENSE.txt
take htm/dist/htm.mjs htm.js
take htm/LICENSE htm.LICENSE.txt
for file in swagger-ui-bundle.js swagger-ui-bundle.js.LICENSE.txt swagger-ui.css; do take "swagger-ui-dist/$file" "$file"; done
cat swagger-ui-dist/NOTICE swagger-ui-dist/LICENSE > "$vendor/swagger-ui.LICENSE.txt"
