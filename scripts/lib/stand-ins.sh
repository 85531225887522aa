# Images for a machine that reaches no registry, made from Debian's and conda-forge's packages.

# The tag follows this file, so a changed recipe is made again.
recipe=$(cksum <"${BASH_SOURCE[0]}" | cut -d' ' -f1)
stand_in() { echo "localhost/csa-stand-in/$1:$recipe"; }

certificates=/etc/ssl/certs/ca-certificates.crt

make_base_tar() {
  [ ! -e "$cache/base-$recipe.tar" ] || return 0
  need mmdebstrap mmdebstrap
  conda_env node nodejs=24
  conda_env uv uv
  say "Making the stand-in base image (about a minute, once)"
  local root=$cache/rootfs sources=/etc/apt/sources.list.d/debian.sources
  [ -e "$sources" ] || sources=/etc/apt/sources.list
  rm -rf --one-file-system "$root"
  logged base mmdebstrap --variant=minbase --include=git,ca-certificates,procps,curl,python3,openssh-client,make,gh \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
    "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$root" "$sources"
  mkdir -p "$root/opt/node"
  cp -a "$cache/node/bin" "$cache/node/lib" "$root/opt/node"
  ln -s /opt/node/bin/{node,npm,npx,corepack} "$root/usr/local/bin"
  cp "$cache/uv/bin/"{uv,uvx} "$root/usr/local/bin"
  # A machine behind a TLS proxy trusts more authorities than Debian does.
  cp -RL /usr/local/share/ca-certificates "$root/usr/local/share"
  cp "$certificates" "$root$certificates"
  tar -C "$root" -cf "$cache/base.partial" .
  mv "$cache/base.partial" "$cache/base-$recipe.tar"
  rm -rf --one-file-system "$root"
}

make_base() {
  locked base make_base_tar
  # This Node.js would look for OpenSSL's settings in the cache folder, which only root may enter.
  logged "import-$kind" client import \
    --change "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
    --change "ENV NODE_EXTRA_CA_CERTS=$certificates" --change "ENV SSL_CERT_FILE=$certificates" \
    --change "ENV OPENSSL_CONF=/dev/null" --change 'CMD ["bash"]' "$cache/base-$recipe.tar" "$(stand_in base)"
}
