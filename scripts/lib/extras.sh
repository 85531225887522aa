# What only the `containers` tool's tests need. Each function prints the export lines that select what it made.

extras_recipe=$(cksum <"${BASH_SOURCE[0]}" | cut -d' ' -f1)
apt_install="apt-get update && apt-get install -y --no-install-recommends"

# purpose_images [IMAGE]: every purpose on the stand-in base, and Rust and Go on IMAGE.
purpose_images() {
  local json= purpose
  for purpose in python node general amplifier clean; do json+=",\"$purpose\":\"$(stand_in base)\""; done
  if [ $# -gt 0 ]; then json+=",\"rust\":\"$1\",\"go\":\"$1\""; fi
  echo "export CONTAINERIZED_AGENTS_PURPOSE_IMAGES='{${json#,}}'"
}

# extra_image NAME: makes the image with make_NAME unless it is there, and sets $image.
extra_image() {
  image=$(stand_in "$1")-$extras_recipe
  locked "$lock-$1" make_missing "$1"
}

make_missing() {
  ! client image inspect "$image" >/dev/null 2>&1 || return 0
  say "Making the stand-in image for $1 (once)"
  local context
  context=$(mktemp -d "$cache/context.XXXXXX")
  echo "FROM $(stand_in base)" >"$context/Dockerfile"
  "make_$1" "$context" >>"$context/Dockerfile"
  DOCKER_BUILDKIT=0 logged "image-$1" client build --force-rm -t "$image" "$context"
  rm -rf "$context"
}

make_redis() {
  echo "RUN $apt_install redis-server"
  echo 'ENTRYPOINT ["redis-server", "--protected-mode", "no"]'
}

make_toolchains() {
  conda_env go go-nocgo
  conda_env rust --no-deps rust "rust-std-$(uname -m)-unknown-linux-gnu"
  mkdir -p "$1/opt/rust/bin"
  cp -al "$cache/go/go" "$1/opt"
  cp -al "$cache/rust/lib" "$1/opt/rust"
  cp -al "$cache/rust/bin/"{cargo,rustc} "$1/opt/rust/bin"
  rm -rf "$1"/opt/go/{test,api} "$1"/opt/rust/lib/rustlib/*/lib/{librustc-*_rt.*,libLLVM*}
  echo "RUN $apt_install gcc libc6-dev pkg-config"
  echo "COPY opt /opt"
  echo 'ENV PATH=/opt/go/bin:/opt/rust/bin:$PATH'
}

extra_redis() {
  wants_stand_ins || return 0
  extra_image redis
  echo "export CSA_DEV_REDIS_IMAGE='$image'"
}

extra_toolchains() {
  wants_stand_ins || return 0
  extra_image toolchains
  purpose_images "$image"
}

# A scratch HOME hides the plugin of a user's own Docker, so the program is put on PATH either way.
extra_compose() {
  local program
  program=$(command -v docker-compose || client_plugin compose)
  if [[ $("$program" config --help 2>/dev/null) != *--no-env-resolution* ]]; then
    conda_env compose docker-compose
    program=$cache/compose/bin/docker-compose
  fi
  echo "export PATH='$(dirname "$program"):$PATH'"
}

client_plugin() {
  wants_stand_ins || docker info --format "{{range .ClientInfo.Plugins}}{{if eq .Name \"$1\"}}{{.Path}}{{end}}{{end}}"
}
