"""CSV files as people save them give the clean table, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

VALUES = [[0.5, 0.25, 1.0], [0.0, 0.125, 0.75], [0.1, 0.2, 0.3]]
BODY = "0.5,0.25,1\n0,0.125,0.75\n0.1,0.2,0.3\n"
CLEAN = "a,b,c\n" + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def with_column(*cells, text=CLEAN):
    return "".join(f"{cell},{line}\n" for cell, line in zip(cells, text.split(), strict=True))


QUIET = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "decimal commas": GERMAN,
    "bars and decimal commas": GERMAN.replace(";", "|"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": '"' + GERMAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "quotes and semicolons": '"' + GERMAN.strip().replace(";", '";"').replace("\n", '"\n"') + '"',
    "padded": CLEAN.replace(",", " , "),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "savetxt header": "# " + CLEAN,
    "savetxt header and spaces": "# " + CLEAN.replace(",", " "),
    "blank margins": "\n,,\n" + CLEAN + ",,\n  \n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": "a,b,c\n" + BODY.replace("\n", ",\n"),
    "percentages": "a,b,c\n50%,25%,100%\n0%,12.5%,75%\n10%,20 %,30%\n",
}
ANNOUNCED = {
    "title": ("Clicks, wave 2\n\n" + CLEAN, "Clicks"),
    "padded title": ("Clicks;;\n;;\n" + GERMAN, "Clicks"),
    "export details": ("Seed,42,\n# Exported 2024-01-31\n" + CLEAN, "Seed"),
    "excel's separator line": ("sep=;\n" + GERMAN, "sep="),
    "group names": ("Left,,Right\n" + CLEAN, "Left"),
    "blank row": (CLEAN.replace("0.75\n", "0.75\n,,\n"), "blank rows, which are not rounds: 4"),
    "pandas index": (with_column("", 0, 1, 2), "an index"),
    "shuffled index": (with_column("", 7, 0, 3), "an index"),
    "index saved twice": (with_column("Unnamed: 0", 0, 1, 2), "an index"),
    "both indexes": (
        ",Unnamed: 0,a,b,c\n" + with_column("0,0", "1,1", "2,2", text=BODY),
        "an index",
    ),
    "R row names": ("a,b,c\n" + with_column('"1"', '"2"', '"3"', text=BODY), "an index"),
    "dates": (with_column("when", "30.01.2024", "31.01.2024", "01.02.2024"), "'when'"),
    "labels": (with_column("sky", "rain; wind", '"sun, then\nrain"', "fog"), "'sky'"),
    "labels like comments": (with_column("shop", "east", "# 2", "west"), "'shop'"),
    "labels with units": (with_column("school", "12years", "16years", "none"), "'school'"),
    "year": (with_column("Year", 2021, 2021, 2022), "'Year'"),
    "identifier": (with_column("user_id", 17, 4, 9), "'user_id'"),
    "totals": (with_column("day", "Mo", "Tu", "We") + "Mean,0.2,0.19,0.68\n", "not rounds: rows 5"),
}


def assert_clean(frame, names="abc"):
    pd.testing.assert_frame_equal(
        frame, pd.DataFrame(VALUES, columns=list(names)), check_exact=True
    )


@pytest.mark.parametrize("form", QUIET)
def test_another_spelling_gives_the_clean_table_quietly(read, caplog, form):
    assert_clean(read(QUIET[form]))
    assert not caplog.text


@pytest.mark.parametrize("form", ANNOUNCED)
def test_whatever_is_set_aside_is_announced(read, caplog, form):
    content, notice = ANNOUNCED[form]
    assert_clean(read(content))
    assert notice in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        BODY,
        "Clicks\n\n" + BODY,
        "Exported,2024-01-31\n\n" + BODY,
        "Seed,42\nRuns,10\n\n" + BODY,
        "0,1,2\n" + BODY,
        with_column("", 0, 1, 2, text="0,1,2\n" + BODY),
        with_column(0, 1, 2, text=BODY),
        with_column("2024-01-01", "2024-01-02", "2024-01-03", text=BODY),
        BODY.replace("\n", ",\n"),
        BODY.replace(",", ";").replace(".", ","),
    ],
)
def test_arms_without_names_are_numbered(read, content):
    assert_clean(read(content, name="REWARDS.TSV"), "012")


@pytest.mark.parametrize("names", [["101", "205", "7"], ["NA", "EU", "AS"], ["t", "day", "3"]])
def test_unusual_names_are_still_names(read, names):
    assert_clean(read(",".join(names) + "\n" + BODY), names)


@pytest.mark.parametrize(
    ("content", "options", "message", "settled_by", "expected"),
    [
        ("0,1\n1,1\n", {}, "header=True", {"header": False}, [[0, 1], [1, 1]]),
        ("0,1\n0.5,0.2\n", {}, "header=True", {"header": True}, [[0.5, 0.2]]),
        ("0,1,2\n4,2,1\n", {"scale": 4}, "header=True", {"header": True}, [[1, 0.5, 0.25]]),
        ("7,8,9\n4,2,1\n", {"scale": "max"}, "header=", {"header": True}, [[1, 0.5, 0.25]]),
        (
            ",3,1\n4,2,0\n",
            {"scale": 4, "missing": 0},
            "header=",
            {"header": False},
            [[0, 0.75, 0.25], [1, 0.5, 0]],
        ),
        ("a;b\n1.000;500\n", {"scale": 1000}, "decimal=", {"decimal": ","}, [[1, 0.5]]),
        ('a,b\n"1,000",500\n', {"scale": 1000}, "decimal=", {"decimal": "."}, [[1, 0.5]]),
        ("a,b\nkg,g\n1,0\n", {}, "rows 1 and 2", {"skip_rows": [2]}, [[1, 0]]),
        ("a,b\n1,0\nSource: us\n", {}, "row 3 ", {"skip_rows": 3}, [[1, 0]]),
        ("é,b\n1,0\n".encode("cp1252"), {}, "encoding=", {"encoding": "cp1252"}, [[1, 0]]),
        ("a\tb\n1\t0\n".encode("utf-16"), {}, "utf-16", {"encoding": "utf-16"}, [[1, 0]]),
        ("a:b\n1:0\n", {}, "separator=", {"separator": ":"}, [[1, 0]]),
        ("a,b,Total\n1,0,7\n", {}, "'Total' may be a total", {"exclude": "total"}, [[1, 0]]),
        ("a,b,wet\n1,0,TRUE\n", {}, "'wet' holds true", {"columns": ["a", "b"]}, [[1, 0]]),
        ("a,b,c\n1,0,12 kg\n", {}, "'12 kg' is not", {"exclude": ["c"]}, [[1, 0]]),
        ("a,,c\n1,0.5,0\n", {}, "has no name", {"exclude": ["Unnamed: 1"]}, [[1, 0]]),
        (
            "hour,a,b\n23,4,2\n0,1,0\n",
            {"scale": "max"},
            "'hour' is named like",
            {"exclude": ["hour"]},
            [[1, 0.5], [0.25, 0]],
        ),
    ],
)
def test_a_doubtful_file_names_the_option_that_settles_it(
    read, content, options, message, settled_by, expected
):
    with pytest.raises(ValueError, match=message):
        read(content, **options)
    assert read(content, **options, **settled_by).to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\na,b\n0,1\n\n0.5,1.5\n", r"rewards.csv: row 6, column 'b': 1.5 is outside"),
        ("a,b\n0,1\n,1\n", "row 3, column 'a': the reward is missing"),
        ("a,b\n0,1\nNA,NA\n", "row 3, column 'a': the reward is missing"),
        ("a,b,c\n0,,1\n1,,1\n", "row 2, column 'b': the reward is missing"),
        ("a,b,c\n0,1,1\n1,see note,1\n", "row 3, column 'b': 'see note' is not a number"),
        ("a,b\n0,inf\n1,1\n", "row 2, column 'b': inf is not"),
        ("0.5,oops,0.5\n0,1,1\n", "row 1, column '1': 'oops'"),
        ("NA,NA\n0,1\n", "row 1, column '0'.*missing"),
        ("0.5,,\n0,1,1\n", "row 1, column '1'.*missing"),
        (",0.5,0.5\n0,1,1\n", "row 1, column '0'.*missing"),
        ("a,b\n0,1\n1,1\n1,0,1\n", "row 4 does not have 2 cells"),
        ('a,b,c\n0,1,x\n1,1,"y\n1,0,z\n', "row 3 opens a quote"),
        ("a,a\n0,1\n", "'a' is there twice"),
        ("arm,reward\nx,0.5\ny,1\n", "a column of numbers for each arm"),
        ("a,b\n", "no rows of numbers"),
        ("", "no rows of numbers"),
    ],
)
def test_a_fault_is_refused_where_the_user_will_find_it(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_numbered_names_are_told_from_rewards_by_their_spelling(read):
    assert read("0,1,2\n4.0,1.0,2.0\n", scale="max").to_numpy().tolist() == [[1, 0.25, 0.5]]


def test_one_clear_number_settles_the_thousands_mark(read):
    for content in "a;b\n1.000;2,5\n", 'a,b\n"1,000",2.5\n', "a;b\n1\xa0000;2,5\n":
        assert read(content, scale=1000).to_numpy().tolist() == [[1, 0.0025]]


def test_a_year_never_becomes_an_arm_under_scale(read):
    rows = "".join(f"{2000 + t // 3},{t % 5},{t % 3}\n" for t in range(12))
    frame = read("year,a,b\n" + rows, scale="max")
    np.testing.assert_array_equal(frame, [[t % 5 / 4, t % 3 / 4] for t in range(12)])
    for header in "Jahr,a,b\n", "":
        with pytest.raises(ValueError, match="never falls"):
            read(header + rows, scale="max")


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("r.csv.gz", gzip.compress),
        ("r.CSV.GZ", gzip.compress),
        ("r.data", bytes),
        ("rewards", bytes),
    ],
)
def test_text_is_read_compressed_and_under_any_suffix(read, name, pack):
    assert_clean(read(pack(CLEAN.encode()), name))


@pytest.mark.parametrize(
    "comment", ["rewards", "made up rewards for this test", "run 7\nof 9 in all"]
)
@pytest.mark.parametrize("separator", " ,")
@pytest.mark.parametrize("place", ["header", "footer"])
def test_a_comment_from_savetxt_is_not_a_row(read, tmp_path, comment, separator, place):
    np.savetxt(tmp_path / "r.txt", VALUES, delimiter=separator, **{place: comment})
    assert_clean(read((tmp_path / "r.txt").read_text()), "012")


@pytest.mark.parametrize("index_name", [None, "day"])
@pytest.mark.parametrize(
    ("upper", "lower", "names"), [("sss", "abc", "abc"), ("sst", "aba", ["s a", "s b", "t a"])]
)
def test_a_header_of_two_levels(read, index_name, upper, lower, names):
    columns = pd.MultiIndex.from_arrays([list(upper), list(lower)], names=[None, "shop"])
    frame = pd.DataFrame(VALUES, pd.date_range("2024-03-01", periods=3, name=index_name), columns)
    assert_clean(read(frame.to_csv(), missing=0), names)


@pytest.mark.parametrize("index", [list("uvwxyz"), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], range(6), None])
def test_a_header_of_decimal_numbers(read, follow, index):
    counts = np.array([[0, 4], [1, 2], [3, 3], [2, 0], [1, 1], [4, 3]])
    text = pd.DataFrame(counts, index, [12.5, 17.5]).to_csv(index=index is not None)
    result = follow(read, text, *["header"] * (index is None), scale="max")
    assert result.to_dict("list") == {"12.5": [*counts[:, 0] / 4], "17.5": [*counts[:, 1] / 4]}


def test_rising_decimal_names_above_like_values_are_no_round(read, follow):
    frame = pd.DataFrame(np.random.default_rng(0).random((9, 6)) * 99, columns=np.arange(6) + 20.5)
    result = follow(read, frame.to_csv(index=False), "header", scale=99)
    np.testing.assert_array_equal(result, frame / 99)


@pytest.mark.parametrize(
    "text",
    [
        "Laden,31,12\nNr 1,40,7\nNr 2,9,55\nNr 3,18,30\n",
        "Kunde,31,12\n2024-01-01,40,7\n2024-01-02,9,55\n2024-01-03,18,30\n",
        "731,412\n40,7\n9,55\n18,30\n",
    ],
)
def test_item_numbers_above_counts_are_not_taken_for_a_round(read, follow, text):
    assert follow(read, text, "header", scale=100).iloc[:, 0].tolist() == [0.4, 0.09, 0.18]


def test_percentages_above_decimals_are_not_taken_for_a_round(read, follow):
    assert_clean(follow(read, "5%,10%,20%\n" + BODY, "header"), ["5%", "10%", "20%"])


def test_a_header_of_two_levels_with_numbered_items(read):
    assert_clean(read(",s,s,s\nitem,7,8,9\nuser,,,\n" + with_column(2, 4, 5, text=BODY)), "789")


@pytest.mark.parametrize("index", [False, True])
def test_rewards_that_start_late(read, index):
    frame = pd.DataFrame([[np.nan] * 3] * 500 + VALUES, columns=list("abc"))
    assert_clean(read(frame.to_csv(index=index, na_rep="NA"), missing="drop"))


def test_true_and_false_with_an_index(read):
    frame = pd.DataFrame(np.eye(3, dtype=bool), columns=list("abc"))
    np.testing.assert_array_equal(read(frame.to_csv()), frame)


@pytest.mark.parametrize(
    ("second", "start"),
    [
        ("\nYearly\na,b,c\n0,1,0\n", 6),
        ("a,b,c\n0,1,0\n", 5),
        (",,\nYearly,,\nx,y,z\n" + "0,1,0\n" * 20, 6),
        ("\nw,x,y,z\n" + "0,1,0,1\n" * 20, 6),
    ],
)
def test_stacked_tables_are_refused_with_the_way_to_the_first(read, follow, second, start):
    with pytest.raises(ValueError, match=f"second table.* at row {start}"):
        read(CLEAN + second, missing=0)
    assert_clean(follow(read, CLEAN + second, "last_row"))


@pytest.mark.parametrize("options", [{}, {"missing": 0}])
def test_a_footnote_never_becomes_a_round(read, follow, options):
    text = with_column("day", "Mo", "Tu", "We")
    assert_clean(follow(read, text + "Source: our shop,,,\n", "skip_rows", **options))
    units = text.replace("\n", "\n,-,-,-\n", 1)
    assert_clean(follow(read, units, "skip_rows", **options))
    assert len(read(text + "Th,,,\n", missing=0)) == 4
