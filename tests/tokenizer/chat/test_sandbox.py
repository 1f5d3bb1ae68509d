import tracemalloc

import pytest

from mergebook.cancellation import reserver
from mergebook.errors import Invalid
from mergebook.tokenizer.chat import meter
from mergebook.tokenizer.chat.encoding import encode_chat
from mergebook.tokenizer.chat.prompt import Prompter
from mergebook.tokenizer.chat.request import Chat
from mergebook.tokenizer.chat.template import check_templates
from tests.support.chats import chat_model, said

HI = [said("user", "Hi")]
BIG = "{% set big = 'a' * 1000000 %}"
WIDE = "{% set big = '€' * 1000000 %}"  # Each of its characters is an object of its own.


def doubled(start, step, end=""):
    return f"{{% set n = namespace(x={start}) %}}{{% for _ in range(99) %}}{{% set n.x = {step} %}}{{% endfor %}}{end}"


TOO_LARGE = [
    "{{ 'a' * 10**9 }}",
    "{{ [1] * 10**9 }}",
    "{{ 9 ** 999999999 }}",
    "{{ range(0, 0x100000000000000000, 0x10000000000000000) }}",
    "{{ 'a'.center(10**10) }}",
    "{{ 'a' | center(width=10**10) }}",
    "{{ ['a'] | map('center', 10**10) | list }}",
    "{{ '%999999999s' % 'a' }}",
    "{{ '%*s' % (10**10, 'a') }}",
    "{{ '%999999999s' | format('a') }}",
    "{{ '{:999999999}'.format('a') }}",
    "{{ '{:{}}'.format('a', 10**10) }}",
    "{{ 'a\nb' | indent(10**10) }}",
    "{{ [1] | batch(10**10, 0) | list }}",
    "{{ 1 | round(10**9, 'ceil') }}",
    "{{ [[1]] | tojson(indent=10**10) }}",
    BIG + "{{ big.replace('a', big) }}",
    BIG + "{{ big | replace('', big) }}",
    BIG + "{{ big.join(big) }}",
    BIG + "{{ big | list }}",
    BIG + "{{ dict.fromkeys(range(9999), big) }}",
    BIG + "{{ big.split('a') }}",
    BIG + "{{ big.strip('b' * 999999 + 'a') }}",
    BIG + "{{ ('{0}' * 9999).format(big) }}",
    BIG + "{{ range(9999) | join(big) }}",
    BIG + "{{ range(9999) | map(attribute='x', default=big) | join }}",
    BIG + "{{ range(9999) | list | tojson(separators=(big, '')) }}",
    BIG + "{% for _ in range(9999) %}{{ big }}{% endfor %}",
    BIG + "{% set all %}{% for _ in range(9999) %}{{ big }}{% endfor %}{% endset %}",
    BIG + "{{ " + "big + 'a' + " * 40 + "'' }}",
    BIG + "{{ [big][0:] * 99 }}",
    "{% for a in range(99999) %}" + "{{ '' + '' + '' + '' }}" * 99 + "{% endfor %}",
    WIDE + "{% for _ in big %}{{ loop.length }}{% break %}{% endfor %}",
    WIDE + "{% for _ in [1] if 1 recursive %}{{ loop.length if loop.depth0 else loop(big) }}{% break %}{% endfor %}",
    WIDE + "{% set _ = cycler(*big) %}",
    doubled("'a'", "n.x + n.x"),
    doubled("'a'", "'a' + n.x + 'a' + n.x + 'a'"),
    doubled("['a']", "n.x[0:] + n.x[0:]"),
    doubled("'a'", "n.x ~ n.x"),
    doubled("[]", "n.x + n.x + [1]"),
    doubled("[]", "[n.x, n.x]", "{{ n.x }}"),
    doubled("()", "(n.x, n.x)", "{{ {n.x: 1} }}"),
    doubled("0", "dict(a=n.x, b=n.x)", "{{ n.x | tojson }}"),
    doubled("3", "n.x * n.x"),
]
TOO_SLOW = [
    "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    "{% macro f(n) %}{% if n %}{% set _ = f(n - 1) %}{% set _ = f(n - 1) %}{% endif %}{% endmacro %}{{ f(60) }}",
    "{% set all = range(99999) %}{% for a in all if " + "a.b or " * 9 + "false %}{% endfor %}",
    BIG + "{% for a in range(99999) if 'ab' in big %}{% endfor %}",
    BIG + "{% for a in range(99999) if 'ab' is in big %}{% endfor %}",
]


@pytest.mark.parametrize("template", TOO_LARGE)
def test_a_template_cannot_take_much_memory(template):
    with pytest.raises(Invalid, match=r"holds over|bits") as refusal:
        chat_model(template).encode(messages=HI)
    assert refusal.value.code == "template_limit"


@pytest.mark.parametrize("template", TOO_SLOW)
def test_a_template_cannot_run_for_long(template, monkeypatch):
    monkeypatch.setattr(meter, "MAX_SECONDS", 0.02)
    with pytest.raises(Invalid, match="ran for over"):
        chat_model(template).encode(messages=HI)


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages.__class__.__mro__ }}",
        "{{ '{0.__class__.__mro__}'.format(messages) }}",
        "{{ namespace(a=1).__class__.__mro__ }}",
        "{% for _ in messages %}{{ loop._iterator.__reduce__() }}{% endfor %}",
        "{{ messages[0].clear() }}",
        "{{ messages.append(1) }}",
        "{{ (1).to_bytes(10**10) }}",
        "{{ '\t'.expandtabs(10**9) }}",
        "{{ lipsum(10**9) }}",
        "{{ ['ab'] | map('concat') | list }}",
        "{{ ['ab'] | map('_sum') | list }}",
        "{% for _ in messages %}{{ loop.first.__class__.__mro__ }}{% endfor %}",
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    ],
)
def test_a_template_cannot_reach_further_than_its_data(template):
    with pytest.raises(Invalid) as refusal:
        chat_model(template).encode(messages=HI)
    assert refusal.value.code == "template_error"


def test_a_prompt_that_grows_in_a_loop_is_no_runaway():
    template = (
        "{% set n = namespace(x='') %}{% for m in messages %}{% set n.x = n.x + m.content %}{% endfor %}{{ n.x }}"
    )
    assert chat_model(template).count(messages=[said("user", "word " * 200)] * 500) == 500_000


def test_a_chat_may_be_larger_than_what_a_template_may_make_from_nothing():
    assert chat_model().count(messages=[said("user", "word " * 1_000_000)]) > meter.FREE_WEIGHT


@pytest.mark.parametrize("offsets", [None, "chars"])
@pytest.mark.parametrize("spelling", ["<|end|>", "<|END|>"])
def test_many_spelled_tokens_reserve_the_memory_that_they_take(spelling, offsets):
    model, reserved = chat_model("{{ messages[0].content | lower }}"), [0]
    model.encode(messages=[said("user", f"{spelling}a")], offsets=offsets)
    messages = [said("user", f"{spelling}a" * 2000)]
    reset = reserver.set(reserved.append)
    tracemalloc.start()
    try:
        ids = encode_chat(model._core, Chat(messages=messages), "text", offsets).ids
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        reserver.reset(reset)
    assert ids.tolist() == [*b"<|end|>a"] * 2000
    assert peak < max(reserved) < 10 * peak


@pytest.mark.parametrize("continued", [False, True])
def test_a_long_prompt_is_never_one_string(continued):
    """As one, its emoji would make it four times as large."""
    model, messages = chat_model(), [said("user", "<word> " * 1000)] * 300 + [said("user", "🙂")]
    chat = Chat(messages=messages, continue_final_message=continued)
    expected = model.encode(messages=messages, continue_final_message=continued, rendered=True).rendered
    prompter = Prompter(model._definition, chat, "text")
    tracemalloc.start()
    try:
        ((prompt, _),) = prompter.prompt(messages)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert prompt.decode() == expected
    assert peak < 3 * len(prompt)


def test_the_rest_of_jinja_works():
    template = (
        "{% macro box() %}[{{ caller() }}]{% endmacro %}{% call box() %}{{ '%s=%03d' % ('a', 2 ** 3) }}{% endcall %}"
        "{% filter upper %}b{% endfilter %}{% for a, b in {'k': 1}.items() %}{{ loop.cycle(a) ~ b }}{% endfor %}"
        "{% for x in [[1], [2]] recursive %}{{ loop(x) if x is iterable else x }}{% endfor %}"
        "{% generation %}{{ '{} {n}'.format(1, n='é') }}{% endgeneration %}{{ '-'.join('ab' | map('upper')) }}"
        "{{ {'b': '<é>', 'a': 1} | tojson(indent=1) }}{{ dict.fromkeys('aba') | join }}"
        "{{ '<' + '>' | safe }}{{ [1] + [2] }}{% for c in 'xy' %}{{ c ~ loop.length }}{% endfor %}"
        "{% for c in 'abc' if c != 'b' %}{{ '{}{}'.format(*[c, loop.last]) }}{% endfor %}"
    )
    rendered = chat_model(template).encode(messages=HI, rendered=True).rendered
    assert rendered == '[a=008]Bk1121 éA-B{\n "b": "<é>",\n "a": 1\n}ab&lt;>[1, 2]x2y2aFalsecTrue'


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("a\n{% for %}", "at line 2"),
        ("{% include 'x' %}", "other files"),
        ("{% if tools %}{{ tools | pprint }}{% endif %}", "`pprint`"),
        ("{{ 1 | no_such_filter }}", "no_such_filter"),
        ("{{ " + "(" * 5000 + " }}", "not valid"),
        ("{% break %}", "not valid"),
        ("a" * 100_001, "100000 characters"),
        ("{{ a }}" * 13_000, "expressions"),
    ],
    ids=range(8),
)
def test_a_template_is_checked_before_it_is_stored(template, cause):
    with pytest.raises(Invalid, match=cause):
        check_templates({"default": template})
