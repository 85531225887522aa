name: Release

on:
  release:
    types: [published]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    env:
      TAG: ${{ github.event.release.tag_name }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Check that the tag names this version
        run: test "$TAG" = "v$(node -p 'require("./package.json").version')"
      - run: npm ci
      - run: npm pack
      - name: Attach the tarball to the release
        run: gh release upload "$TAG" ./*.tgz
        env:
          GH_TOKEN: ${{ github.token }}
      # Set the repository variable once this workflow is the package's trusted publisher on npm.
      - name: Publish to npm
        if: vars.PUBLISH_TO_NPM == 'true'
        run: npm publish ./*.tgz
