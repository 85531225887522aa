# Run in an agent's workspace. Fills mirror/ with one small package for each package manager. $1 is the mirror's URL.
set -eu
mkdir -p mirror/apt mirror/simple/greeting deb/DEBIAN deb/usr/share package wheel/greeting-1.0.dist-info
echo 'hello from the mirror' | tee mirror/greeting.txt >deb/usr/share/greeting

printf 'Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' >deb/DEBIAN/control
dpkg-deb --root-owner-group --build deb mirror/apt/greeting.deb
(
  cd mirror/apt
  cat ../../deb/DEBIAN/control
  printf 'Filename: greeting.deb\nSize: %s\nSHA256: %.64s\n' "$(wc -c <greeting.deb)" "$(sha256sum greeting.deb)"
) >mirror/apt/Packages

echo '{"name": "greeting", "version": "1.0.0"}' >package/package.json
echo 'console.log("hello from the mirror")' >package/index.js
tar -czf mirror/greeting.tgz package
printf '{"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
  {"name": "greeting", "version": "1.0.0", "dist": {"tarball": "%s/greeting.tgz"}}}}' "$1" >mirror/greeting

(
  cd wheel
  echo 'print("hello from the mirror")' >greeting.py
  printf 'Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n' >greeting-1.0.dist-info/METADATA
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >greeting-1.0.dist-info/WHEEL
  touch greeting-1.0.dist-info/RECORD
  python3 -m zipfile -c ../mirror/greeting-1.0-py3-none-any.whl ./*
)
echo '<a href="/greeting-1.0-py3-none-any.whl">greeting-1.0-py3-none-any.whl</a>' >mirror/simple/greeting/index.html

git init -q source
git -C source commit -q --allow-empty -m 'hello from the mirror'
git clone -q --bare source mirror/source.git
git -C mirror/source.git update-server-info
echo ready
