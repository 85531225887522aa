# What only the `containers` tool's tests need. Each function prints the export lines that select what it made.

extras_recipe=$(cksum <"${BASH_SOURCE[0]}" | cut -d' ' -f1)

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
  { echo "FROM $(stand_in base)" && "make_$1"; } >"$context/Dockerfile"
  DOCKER_BUILDKIT=0 logged "image-$1" client build --force-rm -t "$image" "$context"
  rm -rf "$context"
}

# apt_layer PACKAGES [PATH...]: a Dockerfile line that installs them without those paths. Size is what takes the time.
apt_layer() {
  local apt="apt-get -o Acquire::Languages=none" path
  for path in "${@:2}"; do apt+=" -o 'DPkg::Options::=--path-exclude=$path'"; done
  echo "RUN $apt update && $apt install -y --no-install-recommends $1 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*"
}

make_redis() {
  apt_layer redis-server
  echo 'ENTRYPOINT ["redis-server", "--protected-mode", "no"]'
}

make_toolchains() {
  apt_layer "cargo golang-go libc6-dev pkg-config" \
    '/usr/share/go-*/'{'api/*','test/*','misc/*','src/cmd/*','src/*/testdata/*','src/*_test.go'} \
    '/usr/lib/go-*/pkg/'{'*/cmd/*','*/net/*','*/crypto/*','*/go/*','*/vendor/*'} \
    '/usr/lib/go-*/pkg/tool/*/'{pprof,trace,vet,cover,objdump,addr2line,nm,doc,fix,dist,test2json} \
    '/usr/lib/gcc/*/'{lto1,cc1,'lib*san.a'} '/usr/bin/*lto-dump*'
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
