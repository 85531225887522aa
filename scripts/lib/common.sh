# Shared by the development scripts. Their stdout is read by programs, so all talk goes to stderr.

# Outside the checkout, and short: a socket's path is limited to about 100 characters.
cache=${CSA_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/csa-dev}

say() { echo "$*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

# locked NAME COMMAND...: one at a time across processes. A daemon started here must close descriptor 9.
locked() {
  mkdir -p "$cache"
  (
    if has flock; then flock 9; fi
    "${@:2}"
  ) 9>"$cache/$1.lock"
}

# logged NAME COMMAND...: shows the output only on failure.
logged() {
  "${@:2}" >"$cache/$1.log" 2>&1 </dev/null || { tail -n 30 "$cache/$1.log" >&2; fail "Failed: ${*:2}"; }
}

# conda_env NAME PACKAGE...: installs conda-forge's packages in $cache/NAME, once.
conda_env() { [ -e "$cache/$1/.ready" ] || locked conda install_conda_env "$@"; }

install_conda_env() {
  [ ! -e "$cache/$1/.ready" ] || return 0
  has micromamba || fail "This needs ${*:2}. Install that, or install micromamba so that it can be fetched."
  say "Installing ${*:2} in $cache/$1"
  rm -rf "${cache:?}/$1"
  logged conda micromamba create -y -p "$cache/$1" --override-channels -c conda-forge "${@:2}"
  touch "$cache/$1/.ready"
}
