# shellcheck shell=bash disable=SC2164,SC2030,SC2031
# The toolchain of each language that a handler can be written in, and the checks of their SDKs.
# A failed `cd` stops .ci/run, and the functions all run within the subshell of check_toolchains.

rustup target list --installed | grep -qx wasm32-wasip2 || rustup target add wasm32-wasip2
apt_install clang lld wasi-libc libclang-rt-dev-wasm32
[ -x "$TOOLS/go/bin/go" ] ||
  micromamba create --quiet --yes --prefix "$TOOLS/go" --channel conda-forge go-nocgo=1.26
[ -x "$TOOLS/python-guests/bin/pip" ] || python3 -m venv "$TOOLS/python-guests"
"$TOOLS/python-guests/bin/pip" install --quiet --disable-pip-version-check \
  componentize-py==0.25.1 pytest==9.2.0
[ -x "$TOOLS/js-guests/node_modules/.bin/biome" ] ||
  npm install --silent --prefix "$TOOLS/js-guests" --save-exact typescript@7.1.2 @biomejs/biome@2.6.11
[ -x "$TOOLS/zig/bin/pip" ] || python3 -m venv "$TOOLS/zig"
"$TOOLS/zig/bin/pip" install --quiet --disable-pip-version-check --no-compile ziglang==0.17.0
ln -sf "$TOOLS/zig/bin/python-zig" "$TOOLS/bin"
ln -sf "$TOOLS"/go/bin/{go,gofmt} "$TOOLS"/python-guests/bin/componentize-py "$TOOLS/bin"
export SKILLHOST_BUILD_CACHE=${SKILLHOST_BUILD_CACHE:-$TOOLS/python-builds}

# Its core takes minutes to compile, so the tests find it ready.
build_pydantic() {
  PYTHONPATH=guest-sdk/python/sdk python3 -B -m builder.packages
}

# Everything here runs away from the checkout.
check_toolchains() (
  checkout=$PWD
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  PATH="$TOOLS/tested:$PATH"
  cd "$work"
  guests=$checkout/tests/authoring/guests
  export CARGO_TARGET_DIR="$CARGO_TARGET_DIR/tmp/guests" PYTHONDONTWRITEBYTECODE=1
  for language in rust python ts go c; do
    skillhost new "$language" --lang "$language" >/dev/null 2>&1
    (cd "skills/$language"; "lint_$language")
  done
)

# Each of these runs in a new skill, which has a copy of the SDK beside the template.

lint_rust() {
  skillhost build
  skillhost test
  cp "$checkout/rustfmt.toml" ..
  cargo fmt --all --check
  cargo clippy --quiet --workspace --all-targets -- -D warnings
  cargo clippy --quiet --workspace --target wasm32-wasip2 -- -D warnings
  cargo test --quiet --workspace
  cp "$guests/lib.rs" src
  for skill in rust calculator order_status refund_order weather_query; do
    if [ "$skill" != rust ]; then
      cp -r "$checkout/skills/$skill" ..
      cp -r ../rust/skillhost-sdk "../$skill"
    fi
    cd "../$skill"
    cargo fmt --check
    cargo clippy --quiet --all-targets -- -D warnings
    cargo test --quiet --lib
  done
}

lint_python() {
  cp "$guests/test_fake.py" "$guests/../packages/test_builder.py" .
  "$TOOLS/python-guests/bin/pytest" --quiet
  componentize-py -d skillhost-sdk/wit -w tools bindings bindings
  export MYPYPATH=skillhost-sdk:skillhost-sdk/runtime:bindings
  mypy --strict --follow-imports=silent --python-executable "$FRAMEWORKS_PYTHON" \
    handler.py skillhost-sdk/{*.py,builder,skillhost,runtime}
  mypy --strict --follow-imports=silent "$checkout"/guest-sdk/python/runner/*.py
  mypy --strict "$checkout/skills/convert_time/handler.py"
}

lint_ts() {
  local bin=$TOOLS/js-guests/node_modules/.bin
  cp "$checkout/skills/compare_texts/package.json" .
  npm install --silent --ignore-scripts --prefer-offline --no-audit --no-fund
  cp "$checkout/skills/compare_texts/handler.ts" compare_texts.ts
  cp "$checkout/guest-sdk/js/template/handler.js" greet.js
  cp "$guests/../javascript/zod/handler.ts" zod.ts
  sed -i -E 's|"(skillhost-sdk)"|"\1/build.js", "\1/builder", "\1/standins"|' tsconfig.json
  "$bin/tsc"
  cp "$guests/fake.test.ts" .
  node_modules/.bin/esbuild fake.test.ts --bundle --platform=node --outfile=fake.cjs --log-level=error
  node --test fake.cjs
  cp -r "$checkout/guest-sdk/js/runner" ../../runner
  cp -r skillhost-sdk ../../runner
  (cd ../../runner && npm install --silent --ignore-scripts && "$bin/tsc")
  cd "$checkout"
  "$bin/biome" ci --error-on-warnings --indent-style=space --line-width=100 \
    guest-sdk/js skills/compare_texts/handler.ts "$guests"/*.ts "$guests/../javascript"
}

lint_go() {
  go vet . skillhost/...
  GOOS=wasip1 GOARCH=wasm go vet skillhost
  diff /dev/null <(gofmt -l . "$checkout/skills/subnet_info/main.go" "$guests")
  for source in "$checkout/skills/subnet_info/main.go" "$guests/main.go"; do
    cp "$source" .
    go vet .
  done
  cp "$guests/fake_test.go" .
  go test .
}

lint_c() {
  skillhost build
  skillhost test
  local flags=(-std=gnu11 -Wall -Wextra -Wpedantic -Werror -I skillhost-sdk)
  clang --target=wasm32-wasi -fsyntax-only "${flags[@]}" \
    handler.c skillhost-sdk/{skillhost,services}.c "$guests/handler.c"
  cc "${flags[@]}" -fsanitize=address,undefined -fno-sanitize-recover \
    skillhost-sdk/fake.c "$guests"/{handler,fake_test}.c -o fake_test
  ASAN_OPTIONS=detect_leaks=0 ./fake_test
  python-zig fmt --check "$checkout/examples/zig" "$guests/handler.zig"
}
