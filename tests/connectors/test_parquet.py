"""The Parquet reader and writer, against Apache Arrow's C++ implementation."""

import datetime as dt
import io
import json
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rig import until

JSON_IN = {"type": "JsonTreeReader"}
JSON_OUT = {"type": "JsonRecordSetWriter", "properties": {"Date Format": "yyyy-MM-dd", "Time Format": "HH:mm:ss.SSS"}}
PLAIN_LISTS = {"type": "ParquetReader", "properties": {"Avro Add List Element Records": False}}


def writer(**properties):
    return {"type": "ParquetRecordSetWriter", "properties": {key.replace("_", " "): it for key, it in properties.items()}}


def parquet(table, **options):
    pq.write_table(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


@pytest.fixture
def convert(penstock, tmp_path):
    """Takes triples of reader, writer and content. Gives each one's output, or the text of its failure."""

    def run(*cases):
        out, services = tmp_path / "out", {}
        out.mkdir()
        processors = {
            "Tell": {"type": "ReplaceText", "routes": {"success": "Put", "failure": "drop"}},
            "Put": {"type": "PutFile", "properties": {"Directory": str(out)}, "routes": {"success": "drop", "failure": "drop"}},
        }
        told = {"Replacement Strategy": "Always Replace", "Evaluation Mode": "Entire text"}
        processors["Tell"]["properties"] = {**told, "Replacement Value": "!${record.error.message}"}
        for n, (read, write, content) in enumerate(cases):
            (inbox := tmp_path / f"in{n}").mkdir()
            (inbox / str(n)).write_bytes(content)
            services |= {f"R{n}": read, f"W{n}": write}
            processors[f"Get{n}"] = {"type": "GetFile", "properties": {"Input Directory": str(inbox)}, "routes": {"success": f"C{n}"}}
            properties = {"Record Reader": f"R{n}", "Record Writer": f"W{n}"}
            processors[f"C{n}"] = {"type": "ConvertRecord", "properties": properties, "routes": {"success": "Put", "failure": "Tell"}}
        penstock.start(json.loads(json.dumps({"services": services, "processors": processors})))
        until("every output", lambda: len(list(out.glob("[!.]*"))) == len(cases))
        assert penstock.node.healthy()
        outputs = [(out / str(n)).read_bytes() for n in range(len(cases))]
        return [output[1:].decode() if output.startswith(b"!") else output for output in outputs]

    return run


def nested(choose):
    def maybe(make):
        return None if choose.random() < 0.2 else make()

    def some(make):
        return maybe(lambda: [make() for _ in range(choose.randrange(3))])

    def part():
        return maybe(lambda: {"n": maybe(lambda: choose.randrange(99)), "tags": some(lambda: maybe(lambda: choose.choice("aé")))})

    return {"id": choose.randrange(1 << 40), "grid": some(lambda: some(lambda: maybe(choose.random))), "parts": some(part), "one": part()}


def test_nested_rows_survive_both_ways_with_every_codec(convert):
    choose = random.Random(1)
    rows = [nested(choose) for _ in range(3000)]
    table = pa.Table.from_pylist(rows)
    codecs = ["UNCOMPRESSED", "SNAPPY", "GZIP", "BROTLI", "LZ4_RAW", "ZSTD"]
    small = {"row_group_size": 700, "data_page_size": 500}
    sources = [
        parquet(table, compression={"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec), data_page_version=f"{n % 2 + 1}.0", **small)
        for n, codec in enumerate(codecs)
    ]
    copies = [(PLAIN_LISTS, writer(Compression_Type=codec, Avro_Write_Old_List_Structure=False), it) for codec, it in zip(codecs, sources)]
    text, *outputs = convert((PLAIN_LISTS, JSON_OUT, sources[0]), *copies)
    assert json.loads(text) == rows
    for codec, output in zip(codecs, outputs):
        file = pq.ParquetFile(io.BytesIO(output))
        assert file.read().to_pylist() == rows
        assert file.metadata.row_group(0).column(0).compression in (codec, codec.removesuffix("_RAW"))


def test_each_type_keeps_its_value(convert):
    moment, key = dt.datetime(2031, 3, 14, 9, 0, 1, 250000, dt.UTC), uuid.UUID(int=7)
    columns = {
        "truth": (True, pa.bool_(), True),
        "tiny": (-3, pa.int8(), -3),
        "unsigned": (2**32 - 1, pa.uint32(), 2**32 - 1),
        "huge": (2**64 - 1, pa.uint64(), 2**64 - 1),
        "real": (1.5, pa.float32(), 1.5),
        "price": (Decimal("-12.50"), pa.decimal128(20, 2), -12.5),
        "day": (dt.date(1969, 12, 31), pa.date32(), "1969-12-31"),
        "clock": (dt.time(1, 2, 3, 4000), pa.time64("us"), "01:02:03.004"),
        "moment": (moment, pa.timestamp("ns", "UTC"), int(moment.timestamp() * 1000)),
        "raw": (b"\x01\xff", pa.binary(), [1, -1]),
        "key": (key.bytes, pa.uuid(), str(key)),
        "prices": ([("EUR", 1), ("USD", None)], pa.map_(pa.string(), pa.int32()), {"EUR": 1, "USD": None}),
    }
    table = pa.table({name: pa.array([value, None], kind) for name, (value, kind, _) in columns.items()})
    older = parquet(table, use_deprecated_int96_timestamps=True)
    *texts, copy = convert((PLAIN_LISTS, JSON_OUT, parquet(table)), (PLAIN_LISTS, JSON_OUT, older), (PLAIN_LISTS, writer(), older))
    for text in texts:
        assert json.loads(text) == [{name: it[2] for name, it in columns.items()}, dict.fromkeys(columns)]
    same = {name: it[0] for name, it in columns.items()} | {"huge": str(2**64 - 1), "key": str(key)}
    assert pq.read_table(io.BytesIO(copy)).to_pylist() == [same, dict.fromkeys(columns)]


def test_lists_and_unions_have_the_shapes_of_parquet_avro(convert, penstock):
    reader = {"type": "ParquetReader"}
    wrapped, old, refused, union = convert(
        (reader, JSON_OUT, parquet(pa.table({"a": [[1, 2]]}))),
        (JSON_IN, writer(), b'[{"a": [1, 2]}, {"a": []}]'),
        (JSON_IN, writer(), b'[{"a": [1, null]}]'),
        (JSON_IN, writer(), b'[{"a": 1}, {"a": "x"}]'),
    )
    assert json.loads(wrapped) == [{"a": [{"element": 1}, {"element": 2}]}]
    assert pq.ParquetFile(io.BytesIO(old)).schema.column(0).path == "a.array"
    assert pq.read_table(io.BytesIO(old)).to_pylist() == [{"a": [1, 2]}, {"a": []}]
    assert "Avro Write Old List Structure" in refused
    assert pq.read_table(io.BytesIO(union))["a"].to_pylist() == [{"member0": 1, "member1": None}, {"member0": None, "member1": "x"}]
    inbox, out = penstock.home.parent / "in0", penstock.home.parent / "out/again"
    (inbox / ".again").write_bytes(union)
    (inbox / ".again").rename(inbox / "again")
    until("the union to be read", out.exists)
    assert json.loads(out.read_bytes()) == [{"a": 1}, {"a": "x"}]


def test_the_writers_settings_shape_the_file(convert):
    rows = json.dumps([{"word": f"word {n % 500}"} for n in range(30000)]).encode()
    settings = [
        {},
        {"Row_Group_Size": "100 KB"},
        {"Enable_Dictionary_Encoding": False},
        {"Enable_Dictionary_Encoding": False, "Page_Size": "1 KB"},
        {"Dictionary_Page_Size": "1 KB"},
        {"Writer_Version": "PARQUET_2_0"},
    ]
    empty, *outputs = convert((JSON_IN, writer(Schema_Access_Strategy="schema-text-property", Schema_Text=MICROS), b"[]"), *((JSON_IN, writer(**it), rows) for it in settings))
    assert all(pq.read_table(io.BytesIO(output)).to_pylist() == json.loads(rows) for output in outputs)
    usual, grouped, plain, paged, cramped, second = (pq.read_metadata(io.BytesIO(output)) for output in outputs)
    assert (usual.num_row_groups, usual.format_version, second.format_version[0]) == (1, "1.0", "2")
    assert grouped.num_row_groups > 10
    assert [it.row_group(0).column(0).has_dictionary_page for it in (usual, plain)] == [True, False]
    size = [it.row_group(0).column(0).total_compressed_size for it in (usual, cramped, plain, paged)]
    assert size[1] > 3 * size[0] and size[3] > size[2]
    table = pq.read_table(io.BytesIO(empty))
    assert (table.num_rows, table.schema.field("at").type) == (0, pa.timestamp("us", "UTC"))


MICROS = '{"type": "record", "name": "r", "fields": [{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}}]}'


def test_damage_is_a_failure_with_a_cause(convert):
    choose = random.Random(2)
    good = parquet(pa.Table.from_pylist([nested(choose) for _ in range(50)]), write_page_checksum=True, compression="NONE")
    flipped = [good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :] for at in choose.sample(range(len(good)), 150)]
    contents = [b"", b"a,b\n1,2\n", good[:-20], good[:60] + b"\xff" + good[61:], *flipped]
    empty, text, cut, page, *others = convert(*((PLAIN_LISTS, JSON_OUT, content) for content in contents))
    assert all("not Parquet" in message for message in (empty, text, cut))
    assert "`id`" in page and "checksum" in page
    assert all(isinstance(it, str) or isinstance(json.loads(it), list) for it in others)
