"""Makes each bound in turn a little too bold, and checks that a test notices.

The faults are compiled once, into a copy of the tree, and an environment variable switches one on. Arguments choose
the files whose faults are tried. CARGO_TARGET_DIR keeps the build for the next run.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# By the names of the tests to run: a file, an expression in it, and its fault, in which $ is the expression. Where more
# text is needed to find the place, backticks mark the expression.
FAULTS = {
    "text": [
        ("spaces/text/lengths.rs", "bucket.length() + edits", "$.saturating_sub(1)"),
        ("spaces/text/lengths.rs", "<= `length + edits`", "$.saturating_sub(1)"),
        ("spaces/text/metric.rs", "lacking.min(m)", "$.saturating_sub(1)"),
        ("spaces/text/metric.rs", "(1.0 - reach)", "1.0"),
        ("spaces/text/metric.rs", "m.abs_diff(n)", "$ + 1"),
        ("spaces/text/pieces.rs", "theirs & !lookup.rest", "theirs"),
        ("spaces/text/pieces.rs", "(piece.start + left)", "piece.start"),
        ("spaces/text/symbols.rs", "!clashes", "true"),
        ("kernel/edits/lanes.rs", "(n.max(m) - m)", "$ + 1"),
    ],
    "sets": [
        ("spaces/sets/metric.rs", "sizes.saturating_sub(reach as u32).div_ceil(2)", "$ + 1"),
        ("spaces/sets/metric.rs", "f64::from(sizes) - 1e-6", "$ + 2e-6"),
        ("spaces/sets/multi_index.rs", "(out.reach() as usize)", "$.saturating_sub(1)"),
        ("spaces/sets/multi_index.rs", "out.reach() as u64", "$.saturating_sub(1)"),
        ("spaces/sets/postings.rs", "shared >= needed", "shared > needed"),
        ("spaces/sets/sweep.rs", "if `loses_ties` {", "true"),
    ],
    "fragments": [
        ("spaces/fragments/profile.rs", "(reach.floor() as i32)", "$.saturating_sub(1)"),
        ("spaces/fragments/tables.rs", "levels as i32 > limit", "levels as i32 >= limit"),
        ("spaces/fragments/walk.rs", "bounds.costs[position][code]", "$.saturating_add(1)"),
    ],
    "vector": [
        ("kernel/floats.rs", "(1.0 + rounding(width))", "0.9999"),
        ("spaces/vectors/embedding.rs", "(1.01 * f64::from(f32::EPSILON))", "0.0"),
        ("spaces/vectors/embedding.rs", "reach * self.stretch", "$ * 0.999"),
        ("spaces/vectors/embedding.rs", "(2.0 * reach + tiny)", "$ * 0.999"),
        ("spaces/vectors/embedding.rs", "chord(reach / EARTH_RADIUS)", "$ * 0.999"),
        ("spaces/vectors/embedding.rs", "16.0 * self.error", "-1e-3"),
        ("spaces/vectors/embedding.rs", "(1.0 - 2e-5)", "1.001"),
        ("spaces/vectors/probe.rs", "(1.0 + 4.0 * self.space.formula.errors().0)", "0.99"),
        ("tuned/byte_sketch/projection.rs", "radius * self.stretch", "$ * 0.99"),
        ("tuned/byte_sketch/coding.rs", "rho * self.extremes.error", "0.0"),
        ("tuned/byte_sketch/coding.rs", "f64::from(sum) - error - radius", "$ + error"),
        ("tuned/byte_sketch/coding.rs", "-radius - error", "-radius + 1.0"),
        ("tuned/byte_sketch/search.rs", ".reach()) > `seeker.guess()`", "f64::INFINITY"),
    ],
    "classic custom": [
        ("classic/bounds.rs", "(self.least - to)", "$ * 1.05"),
        ("classic/bounds.rs", "(`from - self.most`)", "$ * 1.05"),
        ("classic/bounds.rs", "least[at] - to[at]", "$ * 1.05"),
        ("classic/bounds.rs", "from[at] - most[at]", "$ * 1.05"),
        ("classic/bounds.rs", "3.0 * self.relative", "-$"),
        ("classic/bounds.rs", "(1.0 + 2.0 * self.relative)", "0.9"),
        ("classic/bounds.rs", "(2.0 * f64::from(apart.most))", "$ * 0.8"),
        ("classic/pivots/codes.rs", "u8x64::splat(simd, known[0])", "$.saturating_add(u8x64::splat(simd, 2))"),
    ],
}
SWITCH = """
fn is_faulty(name: &str) -> bool {
    static CHOSEN: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| std::env::var("FAULT").unwrap());
    *CHOSEN == name
}
"""


def inject(source: Path, name: str, place: str, fault: str) -> None:
    text = source.read_text()
    before, expression, after = place.split("`") if "`" in place else ("", place, "")
    if text.count(before + expression + after) != 1:
        sys.exit(f"{source.name} no longer has one {place}")
    faulty = fault.replace("$", f"({expression})")
    switched = f'(if crate::is_faulty("{name}") {{ {faulty} }} else {{ {expression} }})'
    source.write_text(text.replace(before + expression + after, before + switched + after))


def first_failure(program: str, tests: str, fault: str) -> str | None:
    command, env = [program, *tests.split()], os.environ | {"FAULT": fault}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as run:
        failed = next((line.split()[1] for line in run.stdout or () if line.endswith("... FAILED\n")), None)
        run.kill()
    return failed


def main() -> None:
    root, missed = Path(__file__).parents[1], 0
    faults = dict(enumerate((tests, *fault) for tests, listed in FAULTS.items() for fault in listed))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(root, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target", ".*"))
        sources = Path(folder, "crates/nearwise/src")
        for number, (_, file, place, fault) in faults.items():
            inject(sources / file, str(number), place, fault)
        (sources / "lib.rs").write_text((sources / "lib.rs").read_text() + SWITCH)
        build = ["cargo", "test", "-q", "-p", "nearwise", "--lib", "--no-run", "--message-format", "json"]
        messages = map(json.loads, subprocess.check_output(build, cwd=folder).splitlines())
        program = next(message["executable"] for message in messages if message.get("executable"))
        if failed := first_failure(program, "", "none"):
            sys.exit(f"{failed} fails without a fault")
        for number, (tests, file, place, fault) in faults.items():
            if file in sys.argv[1:] or len(sys.argv) == 1:
                failed = first_failure(program, tests, str(number))
                print(f"{file}: {place} -> {fault}: {failed or 'MISSED'}", flush=True)
                missed += failed is None
    sys.exit(missed and f"{missed} faults were missed")


main()
