"""Addresses. What describes this host comes from Brine's network module."""

import ipaddress
import socket
from typing import Any, List, Optional

from brine_bridge.loader import remote

interfaces = linux_interfaces = remote("network.interfaces", "call_builtin")
interface = remote("network.interface", "call_builtin")
interface_ip = remote("network.interface_ip", "call_builtin")
hw_addr = remote("network.hw_addr", "call_builtin")
ip_addrs = remote("network.ip_addrs", "call_builtin")
ip_addrs6 = remote("network.ip_addrs6", "call_builtin")
subnets = remote("network.subnets", "call_builtin")
subnets6 = remote("network.subnets6", "call_builtin")
calc_net = remote("network.calc_net", "call_builtin")
get_fqhostname = socket.getfqdn


def _version(address: Any) -> int:
    try:
        return ipaddress.ip_address(address).version
    except ValueError:
        return 0


def is_ip(address: Any) -> bool:
    return _version(address) != 0


def is_ipv4(address: Any) -> bool:
    return _version(address) == 4


def is_ipv6(address: Any) -> bool:
    return _version(address) == 6


def in_subnet(cidr: str, addr: Any = None) -> bool:
    if addr is None:
        addr = ip_addrs() + ip_addrs6()
    network = ipaddress.ip_network(cidr, strict=False)
    return any(ipaddress.ip_address(one) in network for one in ([addr] if isinstance(addr, str) else addr))


def host_to_ips(host: str) -> Optional[List[Any]]:
    try:
        return [entry[4][0] for entry in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)]
    except OSError:
        return None


def ip_to_host(address: str) -> Optional[str]:
    try:
        return socket.gethostbyaddr(address)[0]
    except OSError:
        return None
