"""Which way a meter's channel counts, and which tariff register it is, from its name."""

import re
from collections.abc import Collection
from typing import NamedTuple

from loadprism.io.tables.table import words

_CODES = {
    r"(?<![\d.])1\.(?:[5789]|29)\b(?:\.0|\.(\d))?|\b[AP] ?\+": r" import tariff\1 ",
    r"(?<![\d.])2\.(?:[5789]|29)\b(?:\.0|\.(\d))?|\b[AP] ?[-−](?! ?\w)": r" export tariff\1 ",
}
"""OBIS codes such as 1.8.0 and 2.29.0, whose last figure is a register; and A+ and A-."""
_WAYS = ("import", "export")
_PAIRS = [(r"E(?=\d)", r"B(?=\d)"), ("AI", "AE"), ("AE", "AS"), ("(?i:del|imp)", "(?i:rec|exp)")]
"""Codes for import and export in Australia, Britain, Spain and the US. One alone may be a name."""
_EXPORT = (
    r"export\w*|eksport\w*|received|returned|surplus|sold|reverse|fee?d ?in|to ?(the )?grid"
    r"|\w*einspeis\w*|r(ü|ue)ck[ls][ip]\w*|inje[cç]\w*|inyec\w*|vertid\w*|excedent\w*|immess[ao]"
    r"|immissione|teruglever\w*|invoeding|oddan\w*|oddawanie|dodávka|inmatning|myynti"
)
_IMPORT = (
    r"import\w*|delivered|purchased|bought|forward|from (the )?grid|usage|cons[ou]m\w*"
    r"|\w*bezug|\w*verbrauch|soutir\w*|prel(ev|iev)\w*|levering|afname|verbruik|pob[oó]r"
    r"|pobran\w*|odběr|f[oö]rbru[gk]\w*|uttag|kulutus|osto"
)
_REGISTER = (
    r"(tarif+|tarief|rate|register) ?\d|day|night|(off|on|mid) ?peak|peak|shoulder|controlled load"
    r"|[hn]t|h[pc]|heures (pleines|creuses)|(hoch|nieder)tarif|tag|nacht|dag|dal|piek|normaal"
    r"|punta|llano|valle|ponta|cheias?|vazio"
)
_FILLER = r"tariff?|rate|register|ac?tiv[ae]|energ\w*|power|grid|total|wirk\w*|[kmg]?(w|va)h?"
_OUTPUT = (
    r"gen|gg|pv|solar|gener[ae]\w*|produ[ckzt]\w*|\w*erzeugung|opwek\w*|yield|ertrag|lieferung"
    r"|out|outflow|outgoing|tuotanto"
)


class Flow(NamedTuple):
    meter: frozenset[str]
    """The words that say neither direction nor register."""
    sign: int
    """1 for import, -1 for export, and 0 if the name does not say."""
    register: str
    is_output: bool
    """Generation, which a name does not show to be export or not."""


def flows_of(names: Collection[str]) -> dict[str, Flow]:
    texts = {name: name.replace("_", " ") for name in names}
    codes = dict(_CODES)
    for pair in _PAIRS:
        own = {rf"\b{c}(\d?)\b": rf" {way} tariff\1 " for c, way in zip(pair, _WAYS, strict=True)}
        coded = [[text for text in texts.values() if re.search(code, text)] for code in own]
        codes |= own if all(coded) and sum(map(len, coded)) == len(texts) else {}
    flows = {}
    for name, text in texts.items():
        for code, spelled in codes.items():
            text = re.sub(code, spelled, text)
        text, found = words(text), []
        for pattern in (_EXPORT, _IMPORT, _REGISTER, _FILLER):
            found.append(" ".join(each[0] for each in re.finditer(rf"\b({pattern})\b", text)))
            text = re.sub(rf"\b({pattern})\b", "", text)
        sign = bool(found[1]) - bool(found[0])
        text, outputs = re.subn(rf"\b({_OUTPUT})\b", "" if sign else r"\1", text)
        # An adjective's ending follows its noun: `consumo registado`, `injeção registada`.
        meter = frozenset(re.sub(r"(?<=\w{4})[aeo]s?\b", "", text).split())
        flows[name] = Flow(meter, sign, found[2], bool(outputs and not sign))
    return flows


def meters_of(names: Collection[str]) -> list[list[str]]:
    """The names in groups, each of which is one series, or the channels of one meter."""
    flows, groups = flows_of(names), dict[frozenset[str], list[str]]()
    for name, flow in flows.items():
        groups.setdefault(flow.meter, []).append(name)
    meters = []
    for group in groups.values():
        channels = {(flows[name].sign, flows[name].register) for name in group}
        is_one = len(channels) == len(group) and all(map(any, channels))
        meters += [group] if is_one else [[name] for name in group]
    return meters
