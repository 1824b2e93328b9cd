"""The result of `export`, as text for a person."""

from imitate.cli.layout import report, table
from imitate.commands.export import Export
from imitate.core.progress import counted


@report.register
def _export(result: Export) -> str:
    rate = f", at {result.rate:g} Hz" if result.rate else ""
    ties = f", apart from {counted(result.ties, 'tie')}" if result.ties else ""
    agreement = f"within {result.max_error:.2g} of the policy's{ties}"
    return table(
        [
            *(("input", f"{name}: {feature}") for name, feature in result.observations.items()),
            ("action", f"{result.action}{rate}"),
            ("checked", f"{result.actions_checked:,} actions in onnxruntime, {agreement}"),
            ("saved", f"{result.model} ({result.bytes / 1000:,.0f} kB)"),
        ]
    )
