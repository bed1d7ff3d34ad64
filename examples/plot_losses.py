"""Draw docs/losses.png from what the examples printed: python examples/plot_losses.py gpt.log bert.log ..."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

logs = [Path(name) for name in sys.argv[1:]]
figure = Figure((3 * len(logs), 2.4), layout="constrained")
for axes, log in zip(figure.subplots(1, len(logs), squeeze=False)[0], logs, strict=True):
    losses = [float(line.split()[-1]) for line in log.read_text().splitlines()]
    axes.plot(range(1, len(losses) + 1), losses, linewidth=0.8)
    axes.set(title=log.stem, xlabel="step", ylabel="loss")
figure.savefig(Path(__file__).parent.parent / "docs" / "losses.png", dpi=100)
