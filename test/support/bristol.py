"""Makes circuits in Bristol Fashion, and evaluates them in the clear."""

import random
from dataclasses import dataclass


@dataclass
class Circuit:
    inputs: list
    outputs: list
    wires: int
    gates: list  # of (kind, what it reads, the wires that it writes)

    def text(self):
        lines = [(len(self.gates), self.wires)]
        lines += [(len(widths), *widths) for widths in (self.inputs, self.outputs)] + [()]
        lines += [(len(ins), len(outs), *ins, *outs, kind) for kind, ins, outs in self.gates]
        return "".join(" ".join(map(str, line)) + "\n" for line in lines)

    def evaluate(self, values):
        bits = [
            v >> i & 1 for v, width in zip(values, self.inputs, strict=False) for i in range(width)
        ]
        wires = dict(enumerate(bits))
        for kind, ins, outs in self.gates:
            read = ins if kind == "EQ" else [wires[wire] for wire in ins]
            for i, out in enumerate(outs):
                if kind in ("AND", "MAND"):
                    wires[out] = read[i] & read[len(outs) + i]
                else:
                    wires[out] = (sum(read) + (kind in ("INV", "NOT"))) % 2
        results = iter(range(self.wires - sum(self.outputs), self.wires))
        return [sum(wires[next(results)] << i for i in range(width)) for width in self.outputs]


def random_circuit(seed, inputs, outputs, gate_count):
    """It has every kind of gate, and some that no output needs."""
    rng = random.Random(seed)
    wires, gates = sum(inputs), []
    kinds = ["XOR"] * 12 + ["AND"] * 4 + ["MAND", "INV", "NOT", "EQW", "EQ"]
    for kind in rng.choices(kinds, k=gate_count) + ["XOR"] * sum(outputs):
        writes = rng.randint(1, 5) if kind == "MAND" else 1
        reads = writes * (2 if kind in ("XOR", "AND", "MAND") else 1)
        ins = [rng.randrange(2 if kind == "EQ" else wires) for _ in range(reads)]
        gates.append((kind, ins, list(range(wires, wires + writes))))
        wires += writes
    return Circuit(inputs, outputs, wires, gates)


def and_chain(width, depth):
    """From a and b: a & b, by `depth` levels of `width` ANDs."""
    gates = [
        ("AND", [0 if level == 0 else width * (level + 1), width], [width * (level + 2)])
        for level in range(depth)
    ]
    gates = [
        (kind, [wire + i for wire in ins], [outs[0] + i])
        for kind, ins, outs in gates
        for i in range(width)
    ]
    return Circuit([width, width], [width], width * (depth + 2), gates)
