import ipaddr from "ipaddr.js";

const KINDS: Record<string, string> = {
  loopback: "a loopback address",
  private: "a private address",
  uniqueLocal: "a private address",
  carrierGradeNat: "a private address",
  linkLocal: "a link-local address",
};
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");
/** Azure's platform services answer inside every one of its machines, at an address that looks public. */
const AZURE_PLATFORM = "168.63.129.16";
const SHORTEST_LAN_PREFIX = 48;

/** What kind of address this is, unless it is a public one. `own` holds this machine's addresses, as CIDRs. */
export function nonPublicKind(text: string, own: readonly string[]): string | undefined {
  const address = dialled(text);
  const range = address.range();
  if (range !== "unicast") return KINDS[range] ?? "a reserved address";
  if (address.kind() === "ipv6" && !address.match(GLOBAL_IPV6)) return "a reserved address";
  if (address.toString() === AZURE_PLATFORM) return "a cloud's metadata address";
  for (const [mine, prefix] of own.map((cidr) => ipaddr.parseCIDR(cidr))) {
    if (mine.kind() !== address.kind()) continue;
    if (mine.toString() === address.toString()) return "an address of the user's machine";
    // With IPv6, the printer and the router next to this machine have global addresses too.
    const neighbour = mine.kind() === "ipv6" && prefix >= SHORTEST_LAN_PREFIX && address.match(mine, prefix);
    if (neighbour) return "an address on the user's local network";
  }
  return undefined;
}

/** Where packets end up: IPv4-mapped and NAT64 addresses stand for the IPv4 address in their last four bytes. */
function dialled(text: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const address = ipaddr.process(text);
  const translated = address.kind() === "ipv6" && address.match(NAT64);
  return translated ? ipaddr.fromByteArray(address.toByteArray().slice(-4)) : address;
}
