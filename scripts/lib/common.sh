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

root_on_debian() { [[ $(id -u) == 0 && -e /etc/debian_version ]]; }
may_install() { root_on_debian; }

# need PROGRAM PACKAGE...: installs Debian's packages if the program is missing, or else says to.
need() {
  has "$1" && return
  may_install || fail "$1 is missing. Install it (on Debian or Ubuntu: sudo apt-get install ${*:2}) and run this again."
  say "Installing ${*:2}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  locked apt logged apt "${apt[@]}" update
  locked apt logged apt "${apt[@]}" install -y --no-install-recommends "${@:2}"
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
