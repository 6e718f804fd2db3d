"""Text files give the same inputs however they were saved."""

import gzip

import pytest

import softmax_geometry as sg

LINES = ["Café “au lait” costs €2…", "  two  spaces ", "last"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_encoding_and_line_end_gives_the_same_texts(tmp_path, encoding, end):
    saved = end.join(["", LINES[0], " \t", "", *LINES[1:], ""])
    (tmp_path / "texts").write_bytes(saved.encode(encoding))
    assert sg.read_texts(tmp_path / "texts") == LINES


def test_joined_files_lose_both_their_marks(tmp_path):
    (tmp_path / "texts").write_bytes("a\n".encode("utf-8-sig") + "b".encode("utf-8-sig"))
    assert sg.read_texts(tmp_path / "texts") == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no text"),
        (b"\xef\xbb\xbf \r\n\r\n", "has no text"),
        (b"PK\x03\x04\x00\x00\x00\x00", "is not text"),
        (b"\x81\x8d", "is not text"),
        (None, "cannot read the texts"),
    ],
)
def test_what_is_not_a_list_of_texts_is_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "texts").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        sg.read_texts(tmp_path / "texts")


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("一二三一\n一个".encode("utf-16-le"), ["一二三一", "一个"]),
        ("привет".encode("utf-16-le"), ["привет"]),
        ("café\n".encode() + "naïve".encode("cp1252"), ["café", "naïve"]),
        ("one\u2028line\x0ctoo".encode(), ["one\u2028line\x0ctoo"]),
    ],
)
def test_files_that_are_easy_to_misread(tmp_path, content, lines):
    (tmp_path / "texts").write_bytes(content)
    assert sg.read_texts(tmp_path / "texts") == lines


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return sg.read_texts(folder / name, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("stray", "\x01\x02\x06\x1b")
@pytest.mark.parametrize("first", ["a cat", "a cats", "un café", "un cafés"])
def test_a_stray_control_byte_changes_nothing_else(tmp_path, first, stray, encoding):
    lines = [first, f"hyphen{stray}ated"]
    assert read(tmp_path, "p", "\n".join(lines).encode(encoding)) == lines


@pytest.mark.parametrize("line", ["“hi”", "€5", "£5 ½ ±3°", "ÄÖÜ äöü ß", "São João não é órfão"])
def test_short_western_lines_are_read(tmp_path, line):
    assert read(tmp_path, "p", line.encode("cp1252")) == [line]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ["नमस्ते दुनिया\nयह है", "원래 항목", "Россия и мир", "έλεγχος συνοχής"]
)
def test_other_alphabets_need_no_mark(tmp_path, text, encoding):
    assert read(tmp_path, "p", text.encode(encoding)) == text.split("\n")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Столица Франции это\nДважды два", "cp1251"),
        ("Столица Франции это\nДважды два", "koi8-r"),
        ("法国的首都是\n今天天气很好", "gbk"),
        ("フランスの首都は\nこんにちは", "shift_jis"),
        ("Η πρωτεύουσα της Γαλλίας", "cp1253"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(tmp_path, text, encoding):
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path, "p", text.encode(encoding))
    assert sg.read_texts(tmp_path / "p", encoding=encoding) == text.split("\n")


TWO = ["one two", "red, blue"]


@pytest.mark.parametrize(
    ("name", "content", "field"),
    [
        ("p.jsonl", '{"q": "one two", "n": 1}\n\n{"q": "red, blue", "n": 2}\n', None),
        ("p.JSONL", '"one two"\r\n" "\r\n"red, blue"', None),
        ("p.jsonl", '{"id": "a", "text": "one two"}\n{"id": "b", "text": "red, blue"}', None),
        ("p.ndjson", '{"a": {"q": "one two"}, "r": "x"}\n{"a": {"q": "red, blue"}}', "a.q"),
        ("p.json", '\ufeff[\n "one two",\n "red, blue"\n]', None),
        ("p.json", '[{"q": "one two"}, {"q": "red, blue"}]', None),
        ("p.json", '{"q": "one two"}\n{"q": "red, blue"}', None),
        ("p.json", '{"version": 1, "prompts": ["one two", "red, blue"]}', None),
        ("p.json", '{"name": "a set", "data": [{"q": "one two"}, {"q": "red, blue"}]}', "q"),
        ("p.csv", 'id,prompt\n0,one two\n1,"red, blue"\n', None),
        ("p.csv", ',body\r\n0,one two\r\n1,"red, blue"\r\n', None),
        ("p.csv", ',0\n0,one two\n1,"red, blue"', None),
        ("p.csv", '0\none two\n"red, blue"', None),
        ("p.csv", '#,What was asked?\n1,one two\n2,"red, blue"', None),
        ("p.csv", "id;body\n0;one two\n1;red, blue\n", None),
        ("p.csv", 'Review text\none two\n"red, blue"', None),
        ("p.csv", 'body\none two\n"red, blue"', "body"),
        ("p.csv", 'one two\n"red, blue"', None),
        ("p.csv", "one two\nred, blue", None),
        ("p.csv", '0,one two\n1,"red, blue"', None),
        ("p.csv", 'a,one two\nb,"red, blue"', "2"),
        ("p.tsv", 'q\tanswer\none two\t"A" it is\nred, blue\tb c', "q"),
        ("piped", '{"q": "one two"}\n{"q": "red, blue"}', "q"),
    ],
)
def test_records_and_tables_are_parsed(tmp_path, name, content, field):
    assert read(tmp_path, name, content, field=field) == TWO


def test_a_parsed_text_keeps_its_line_ends_and_spaces(tmp_path):
    assert read(tmp_path, "p.csv", 'text\n" a\r\n""b"" "\n') == [' a\r\n"b" ']
    assert read(tmp_path, "p.jsonl", '{"q": " a\\n\u2028b"}'.encode("utf-16")) == [" a\n\u2028b"]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("p.jsonl", '{"prompt": "a b", "reply": "c d"}\n' * 2, {}, "'prompt', 'reply': name one"),
        ("p.csv", "prompt,reply\nhi,hello there", {}, "'prompt', 'reply': name one"),
        ("p.csv", "id,prompt\n0,a b", {"field": "text"}, "its fields are 'id', 'prompt'"),
        ("p.csv", "body\none two\nthree four", {}, "may be a header or an input"),
        ("p.csv", "one two,yes\nthree four,no", {}, "may be a header or an input"),
        ("p.csv", "id,text\n0,red, blue", {}, "row 2 has 3 cells"),
        ("p.csv", 'id,text\n0,"red\n1,blue', {}, "not a valid table"),
        ("p.csv", "id,prompt\na,b c", {"field": "2"}, "its fields are 'id', 'prompt'"),
        ("p.csv", "text,text\na,b", {}, "the same name"),
        ("p.csv", "id,text\n", {}, "none of its fields holds text"),
        ("p.jsonl", '{"q": "a"}\n{"q": null}', {}, "record 2, the field 'q' is missing"),
        ("p.jsonl", '{"q": "a"}\n{"q": ', {}, "not valid JSON at line 2"),
        ("p.jsonl", '{"id": "a", "messages": [{"content": "b"}]}\n' * 2, {}, "name one"),
        ("p.json", '["a", 3]', {}, "all strings or all objects"),
        ("p.json", "[]", {}, "has no text"),
        ("p.txt", "first one\nzero\0byte here\n", {}, "zero byte"),
        ("p.txt", "a", {"encoding": "klingon"}, "no encoding named"),
        ("p.txt", "é", {"encoding": "ascii"}, "not text in ascii"),
        ("p.jsonl.gz", gzip.compress(b'{"q": "one two"}\n' * 9, mtime=10**9), {}, "is not text"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, name, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, content, **options)


def test_conversations_and_json_in_a_plain_file_are_named(tmp_path):
    for name in ("chats.jsonl", "chats.txt"):
        (tmp_path / name).write_text('{"messages": [{"role": "user", "content": "hi"}]}\n' * 2)
    with pytest.raises(ValueError, match="'messages' holds conversations"):
        sg.read_texts(tmp_path / "chats.jsonl")
    with pytest.warns(UserWarning, match="looks like JSON Lines"):
        assert len(sg.read_texts(tmp_path / "chats.txt")) == 2
