import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { nonPublicKind } from "../../src/gateway/egress/addresses.ts";
import { engineNetwork, networkSchema, runnerNetwork, whyBlocked } from "../../src/gateway/egress/network.ts";
import { parse } from "../../src/lib/validation.ts";
import { callerWith } from "./rig.ts";

describe("addresses", () => {
  test.each([
    ...["0.0.0.0", "0.1.2.3", "10.0.0.1", "100.64.0.1", "100.100.100.200", "127.9.9.9", "168.63.129.16"],
    ...["169.254.169.254", "172.16.0.1", "172.31.255.255", "192.0.0.192", "192.168.1.1", "198.18.0.1", "224.0.0.1"],
    ...["255.255.255.255", "::", "::1", "::a00:1", "::ffff:10.0.0.1", "::ffff:0:a00:1", "64:ff9b::a9fe:a9fe"],
    ...["64:ff9b:1::1", "2001::1", "2002:a00:1::", "fd00:ec2::254", "fe80::1%eth0", "fec0::1", "ff02::1"],
  ])("%s is not public", (address) => {
    expect(nonPublicKind(address, [])).toMatch(/address/);
  });

  test.each(["1.1.1.1", "100.128.0.1", "172.32.0.1", "2606:4700::1111", "64:ff9b::101:101"])(
    "%s is public",
    (address) => {
      expect(nonPublicKind(address, [])).toBeUndefined();
    },
  );

  test("this machine and its IPv6 neighbours are not public, and its IPv4 neighbours are", () => {
    const own = ["127.0.0.1/8", "93.184.215.14/20", "2a01:4f8:1:2::5/64", "fe80::1/64"];
    const kinds = ["93.184.215.14", "2a01:4f8:1:2::9", "93.184.215.15", "2a01:4f8:1:3::9"].map((it) =>
      nonPublicKind(it, own),
    );
    expect(kinds).toEqual([
      "an address of the user's machine",
      "an address on the user's local network",
      undefined,
      undefined,
    ]);
  });

  test("an IPv4 address is judged the same inside an IPv6 one", async () => {
    const property = fc.property(fc.ipV4(), fc.constantFrom("::ffff:", "64:ff9b::"), (address, prefix) => {
      expect(nonPublicKind(prefix + address, [])).toBe(nonPublicKind(address, []));
    });
    await fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe("the network input", () => {
  test.each([
    ["public", "none"],
    ["none", "none"],
    [["example.com"], "none"],
    ["agent-host-net", "agent-host-net"],
    ["shop_default", "shop_default"],
  ])("%j puts the container on %s", (input, name) => {
    expect(engineNetwork(parse(networkSchema, input, "network"))).toBe(name);
  });

  test.each([
    ["host", "share another's network"],
    ["container:db", "share another's network"],
    ["None", "lower case"],
    ["github.com", "as a list"],
    ["", "not"],
    ["--flag", "not"],
    [["https://example.com/"], "not a domain"],
    [["a.com,b.com"], "not a domain"],
    [["*"], "not a domain"],
    [["example.com:70000"], "not a domain"],
    [7, "list of up to"],
  ])("%j is refused", (input, message) => {
    expect(() => parse(networkSchema, input, "network")).toThrow(message);
  });

  test.each([
    [" Example.COM. ", "example.com", 443, true],
    ["*.example.com", "a.b.example.com", 443, true],
    ["*.example.com", "example.com", 443, false],
    ["example.com:8443", "example.com", 443, false],
    ["example.com:80", "example.com", 80, true],
    ["example.com:80", "example.com", 81, false],
    ["bücher.example", "xn--bcher-kva.example", 443, true],
    ["2606:4700:0::1111", "[2606:4700::1111]", 443, true],
  ])("the entry %j and %s:%i", (entry, host, port, allowed) => {
    expect(whyBlocked([entry], { host, port }) === undefined).toBe(allowed);
  });

  test("a domain never covers a name that merely ends or begins like it", async () => {
    const property = fc.property(fc.domain(), fc.stringMatching(/^[a-z]{1,8}$/), (domain, word) => {
      const allowed = (host) => !whyBlocked([domain], { host, port: 443 });
      expect([domain, `${word}.${domain}`, word + domain, domain + word].map(allowed)).toEqual([
        true,
        true,
        false,
        false,
      ]);
    });
    await fc.assert(property, { seed: 2 });
  });

  test.each([
    ["public", {}, "https://github.com"],
    ["stack", {}, "https://github.com"],
    [["github.com"], {}, "https://github.com"],
    [["example.com"], {}, undefined],
    ["none", {}, undefined],
    ["public", { CONTAINERIZED_AGENTS_GITHUB_TOKEN: "" }, undefined],
    ["public", { GITHUB_API_URL: "https://api.github.com/" }, "https://github.com"],
    ["public", { GITHUB_API_URL: "https://api.corp.test/api/v3" }, "https://api.corp.test"],
    ["public", { GITHUB_API_URL: "https://api.acme.ghe.com" }, "https://acme.ghe.com"],
    ["public", { GITHUB_SERVER_URL: "https://git.corp.test:8443/" }, "https://git.corp.test:8443"],
  ])("with %j and %j, git is signed for %s", (network, env, origin) => {
    const caller = callerWith({ CONTAINERIZED_AGENTS_GITHUB_TOKEN: "token", ...env });
    expect(runnerNetwork(network, caller).githubOrigin).toBe(origin);
  });
});
