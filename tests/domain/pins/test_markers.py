import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.domain.pins.markers import find_pins, move
from bot.domain.pins.problems import Flaw

OLD, NEW = "v1.12.4-eksbuild.9", "v1.12.4-eksbuild.10"

# @ is where the pinned version stands.
FILES = {
    "module.tf": f"""module "eks" {{
  source  = "terraform-aws-modules/eks/aws"
  version = "21.0.4"
  addons = {{
    coredns = {{ addon_version = "@" }} # eksbot: prod coredns
    other   = {{ addon_version = "{OLD}" }}
  }}
}}
""",
    "resource.tf": """resource "aws_eks_addon" "dns" {
  addon_name    = "coredns"
  addon_version = "@" // eksbot: prod coredns
}
""",
    "prod.tfvars": 'logs = "arn:aws:s3:::logs/*"\ncoredns = "@"#eksbot: prod coredns\n',
    "eksctl.yaml": "addons:\n  - name: coredns\n    version: @  # eksbot: prod coredns\n",
    "stack.yml": """Description: It's at /* and https://example.com
Resources:
  Dns:
    Type: AWS::EKS::Addon
    Properties:
      AddonVersion: '@' # eksbot: prod coredns
""",
    "stack.ts": """/** The add-ons. */
new eks.CfnAddon(this, 'Dns', {
  addonVersion: '@', // eksbot: prod coredns
});
""",
    "stack.py": """eks.CfnAddon(
    self, "Dns",
    addon_version="@",  # eksbot: prod coredns  # noqa: E501
)
""",
}
FORMS = {
    "LF": lambda text: text,
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "BOM": lambda text: b"\xef\xbb\xbf" + text,
    "no final newline": lambda text: text.rstrip(),
    "Latin-1": lambda text: text + b"# Z\xfcrich \x85\xff\n",
}


def pins_in(text, path="main.tf"):
    return find_pins(path, text.encode())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("path", FILES)
def test_only_the_marked_version_changes(path, form):
    before, after = (FORMS[form](FILES[path].replace("@", v).encode()) for v in (OLD, NEW))
    [pin] = find_pins(path, before)
    assert (pin.selector, pin.addon, pin.version, pin.problem) == (("prod",), "coredns", OLD, None)
    assert pin.line == FILES[path].partition("@")[0].count("\n") + 1
    assert move(before, {pin: NEW}) == after


def test_the_last_word_is_the_addon_and_the_rest_the_selector():
    [pin] = pins_in(f'v = "{OLD}" # eksbot:  prod\teu-west-1 team=pay vpc-cni ')
    assert (pin.selector, pin.addon) == (("prod", "eu-west-1", "team=pay"), "vpc-cni")


def test_several_pins_move_at_once_though_their_lengths_change():
    text = "".join(f'{name} = "{OLD}" # eksbot: {name} coredns\n' for name in "abc")
    first, _, last = pins_in(text)
    moved = move(text.encode(), {first: NEW, last: "v2.0.0"})
    assert [pin.version for pin in find_pins("main.tf", moved)] == [NEW, OLD, "v2.0.0"]


def test_a_version_repeated_on_its_line_moves_everywhere_but_in_comments():
    text = 'v = x ? "{0}" : "{0}" /* {1} */ # was v1.0.0, {1} # eksbot: prod coredns'
    [pin] = pins_in(text.format(OLD, OLD))
    assert move(text.format(OLD, OLD).encode(), {pin: NEW}) == text.format(NEW, OLD).encode()


@pytest.mark.parametrize(
    "text",
    [
        f'# v = "{OLD}" # eksbot: prod coredns',
        f'  // v = "{OLD}" // eksbot: prod coredns',
        f'\ufeff# v = "{OLD}" # eksbot: prod coredns',
        f'/*\nv = "{OLD}" # eksbot: prod coredns\n*/',
        f'/* v = "{OLD}" */ # eksbot: prod coredns',
        f'help = "write {OLD} # eksbot: prod coredns"',
    ],
)
def test_commented_out_lines_and_quoted_markers_are_no_pins(text):
    assert pins_in(text) == []


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        ("v = var.dns # eksbot: prod coredns", Flaw.NO_VERSION),
        (f"v = var.dns # was {OLD} # eksbot: prod coredns", Flaw.NO_VERSION),
        ('ip = "10.100.0.10" # eksbot: prod coredns', Flaw.NO_VERSION),
        (f'v = ["{OLD}", "{NEW}"] # eksbot: prod coredns', Flaw.SEVERAL_VERSIONS),
        (f'v = "{OLD}" # eksbot: coredns', Flaw.NO_SELECTOR),
        (f'v = "{OLD}" # eksbot:', Flaw.NO_SELECTOR),
        (f'v = "{OLD}" # eksbot: {"a " * 300}', Flaw.MARKER_TOO_LONG),
    ],
)
def test_a_marked_line_that_cannot_be_moved_says_why(text, flaw):
    [pin] = pins_in(text)
    assert (pin.problem.place, pin.problem.flaw) == ("main.tf:1", flaw)
    with pytest.raises(ValueError, match="no version to move"):
        move(text.encode(), {pin: NEW})


def test_a_pin_from_other_content_or_a_non_version_is_refused():
    text = f'v = "{OLD}" # eksbot: prod coredns'
    [pin] = pins_in(text)
    with pytest.raises(ValueError, match="no longer holds"):
        move(b"\n" + text.encode(), {pin: NEW})
    with pytest.raises(ValueError, match="not a version"):
        move(text.encode(), {pin: 'v1.0.0"\nrole = "admin'})


@pytest.mark.parametrize("piece", ['\\"', '"\\', "/* ", "1.", "1.1.1-", " ", "#", "'", "# \t", "/"])
def test_long_repeats_do_not_stall_the_scan(piece):
    text = f'v = "{OLD}" # eksbot: prod coredns\nx = "{piece * 100_000} # eksbot: a b'
    assert pins_in(text)[0].version == OLD


PIECES = [b"#", b"//", b"/*", b"*/", b'"', b"'", b"\\", b"\n", b"\r", b" ", b"eksbot:", b"1.2.3"]
LINES = [f'v = "{OLD}" # eksbot: prod coredns\n'.encode(), b" // eksbot: a b", OLD.encode()]


@given(
    st.sampled_from(["a.tf", "a.yaml"]),
    st.lists(st.sampled_from(PIECES) | st.sampled_from(LINES) | st.binary(max_size=6)),
)
def test_whatever_the_bytes_only_the_spans_change(path, pieces):
    content = b"".join(pieces)
    pins = find_pins(path, content)
    assert all((pin.version is None) == bool(pin.problem) == (not pin.spans) for pin in pins)
    sound = [pin for pin in pins if pin.version]
    assert all(pin.version.encode() in content.splitlines()[pin.line - 1] for pin in sound)
    edges = [0, *(edge for pin in sound for span in pin.spans for edge in span), len(content)]
    kept = [content[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    assert move(content, dict.fromkeys(sound, NEW)) == NEW.encode().join(kept)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("between", ["", "  # renovate: datasource=aws-eks-addon\n"])
def test_a_marker_on_the_line_above_counts(form, between):
    text = f'# eksbot: prod coredns\n{between}  v = "{{}}"\nw = "{OLD}"\n'
    before, after = (FORMS[form](text.format(v).encode()) for v in (OLD, NEW))
    [pin] = find_pins("main.tf", before)
    assert (pin.line, pin.selector) == (2 + bool(between), ("prod",))
    assert move(before, {pin: NEW}) == after


@pytest.mark.parametrize(
    ("below", "line", "flaw"),
    [
        ("", 1, Flaw.NO_VERSION),
        (f'\nv = "{OLD}"', 1, Flaw.NO_VERSION),
        (f'# v = "{NEW}"\nw = "{OLD}"', 1, Flaw.NO_VERSION),
        (f'coredns = {{\n  v = "{OLD}"\n}}', 2, Flaw.NO_VERSION),
        (f'v = "{OLD}" # eksbot: dev coredns', 2, Flaw.TWO_MARKERS),
    ],
)
def test_a_marker_above_never_reaches_for_another_line(below, line, flaw):
    [pin] = pins_in(f"# eksbot: prod coredns\n{below}")
    assert (pin.line, pin.version, pin.problem.flaw) == (line, None, flaw)


@pytest.mark.parametrize(
    ("marker", "selector"),
    [("dev, prod coredns", ("dev,prod",)), ("prod coredns 1.33", ("prod", "1.33"))],
)
def test_a_marker_is_read_as_people_type_it(marker, selector):
    [pin] = pins_in(f'v = "{OLD}" # EKSbot : {marker}'.replace(" ", "\xa0"))
    assert (pin.selector, pin.addon) == (selector, "coredns")


@pytest.mark.parametrize(
    ("path", "version", "fits"),
    [
        ("a.yaml", "1.12.4", True),
        ("a.yaml", "v1.12.4", True),
        ("a.yaml", "1.12.40", False),
        ("a.yaml", "v1.12.4-eksbuild.1", False),
        ("a.tf", "1.12.4", False),
    ],
)
def test_only_in_yaml_does_a_short_version_stand_for_any_of_its_builds(path, version, fits):
    [pin] = pins_in(f"version: {version} # eksbot: prod coredns", path)
    assert pin.stands_for(NEW) is fits
