//! The types that are built in.

use super::types::{Match, Test, Type};

pub fn types() -> impl Iterator<Item = Type> {
    TYPES.iter().map(|(name, parent, extensions, signatures)| {
        let chain = |signature: &Signature| {
            let link = |further: Option<Match>, (first, last, bytes): &(usize, usize, &[u8])| {
                let test = if *name == HTML { Test::IgnoringCase(bytes.to_vec()) } else { Test::Bytes(bytes.to_vec()) };
                Some(Match { offsets: *first..=*last, test, further: further.into_iter().collect() })
            };
            Some((PRIORITY, signature.iter().rev().fold(None, link)?))
        };
        let roots = ROOTS.iter().filter(|root| root.0 == *name).map(|root| (root.1.into(), root.2.into()));
        Type {
            name: name.to_string(),
            parent: (!parent.is_empty()).then(|| parent.to_string()),
            extensions: extensions.split_whitespace().map(|extension| format!(".{extension}")).collect(),
            patterns: vec![],
            magic: signatures.iter().filter_map(chain).collect(),
            roots: roots.collect(),
        }
    })
}

/// Bytes that must all be found, each with the first and the last offset at which it may begin.
type Signature = &'static [(usize, usize, &'static [u8])];

/// Tika's default, so that a custom type with no priority goes first.
const PRIORITY: u32 = 50;
const TEXT: &str = "text/plain";
const HTML: &str = "text/html";
const ZIP: &str = "application/zip";
const OOXML: &str = "application/x-tika-ooxml";
const OLE: &str = "application/x-tika-msoffice";
const PK: (usize, usize, &[u8]) = (0, 0, b"PK\x03\x04");
const RIFF: (usize, usize, &[u8]) = (0, 0, b"RIFF");

/// A type, its XML root element and that element's namespace.
const ROOTS: &[(&str, &str, &str)] = &[
    ("application/xhtml+xml", "html", "http://www.w3.org/1999/xhtml"),
    ("image/svg+xml", "svg", "http://www.w3.org/2000/svg"),
    ("application/atom+xml", "feed", "http://www.w3.org/2005/Atom"),
    ("application/rss+xml", "rss", ""),
    ("application/xslt+xml", "stylesheet", "http://www.w3.org/1999/XSL/Transform"),
    ("application/vnd.google-earth.kml+xml", "kml", ""),
    (HTML, "html", ""),
];

/// A name, its parent, its extensions and its signatures. The first signature that fits wins.
#[rustfmt::skip]
const TYPES: &[(&str, &str, &str, &[Signature])] = &[
    ("application/flowfile-v3", "", "", &[&[(0, 0, b"NiFiFF3")]]),
    ("application/flowfile-v1", "application/x-tar", "", &[&[(0, 0, b"flowfile.attributes")]]),
    ("application/x-tar", "", "tar", &[&[(257, 257, b"ustar\0")], &[(257, 257, b"ustar  \0")]]),

    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", OOXML, "xlsx", &[&[PK, (30, 4096, b"xl/_rels/workbook")], &[PK, (30, 4096, b"xl/workbook.xml")]]),
    ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", OOXML, "docx", &[&[PK, (30, 4096, b"word/_rels/document")], &[PK, (30, 4096, b"word/document.xml")]]),
    ("application/vnd.openxmlformats-officedocument.presentationml.presentation", OOXML, "pptx", &[&[PK, (30, 4096, b"ppt/slides/")], &[PK, (30, 4096, b"ppt/presentation.xml")]]),
    (OOXML, ZIP, "", &[&[PK, (30, 30, b"[Content_Types].xml")], &[PK, (30, 30, b"_rels/.rels")]]),
    ("application/vnd.oasis.opendocument.text", ZIP, "odt", &[&[PK, (30, 30, b"mimetypeapplication/vnd.oasis.opendocument.text")]]),
    ("application/vnd.oasis.opendocument.spreadsheet", ZIP, "ods", &[&[PK, (30, 30, b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet")]]),
    ("application/vnd.oasis.opendocument.presentation", ZIP, "odp", &[&[PK, (30, 30, b"mimetypeapplication/vnd.oasis.opendocument.presentation")]]),
    ("application/epub+zip", "", "epub", &[&[PK, (30, 30, b"mimetypeapplication/epub+zip")]]),
    ("application/java-archive", ZIP, "jar", &[&[PK, (0, 1024, b"META-INF/MANIFEST.MF")]]),
    ("application/vnd.android.package-archive", "application/java-archive", "apk", &[]),
    (ZIP, "", "zip", &[&[PK], &[(0, 0, b"PK\x05\x06")], &[(0, 0, b"PK\x07\x08")]]),

    ("application/gzip", "", "gz tgz", &[&[(0, 0, b"\x1f\x8b")]]),
    ("application/x-bzip2", "", "bz2 tbz2", &[&[(0, 0, b"BZh"), (4, 4, b"1AY&SY")], &[(0, 0, b"BZh"), (4, 4, b"\x17rE8P")]]),
    ("application/x-xz", "", "xz", &[&[(0, 0, b"\xfd7zXZ\0")]]),
    ("application/x-lzma", "", "lzma", &[]),
    ("application/zstd", "", "zst", &[&[(0, 0, b"\x28\xb5\x2f\xfd")]]),
    ("application/x-lz4", "", "lz4", &[&[(0, 0, b"\x04\x22\x4d\x18")]]),
    ("application/x-snappy-framed", "", "sz", &[&[(0, 0, b"\xff\x06\0\0sNaPpY")]]),
    ("application/x-brotli", "", "br", &[]),
    ("application/zlib", "", "", &[&[(0, 0, b"\x78\x01")], &[(0, 0, b"\x78\x9c")], &[(0, 0, b"\x78\xda")]]),
    ("application/x-compress", "", "z", &[&[(0, 0, b"\x1f\x9d")]]),
    ("application/x-7z-compressed", "", "7z", &[&[(0, 0, b"7z\xbc\xaf\x27\x1c")]]),
    ("application/x-rar-compressed", "", "rar", &[&[(0, 0, b"Rar!\x1a")]]),
    ("application/vnd.ms-cab-compressed", "", "cab", &[&[(0, 0, b"MSCF\0\0\0\0")]]),
    ("application/x-cpio", "", "cpio", &[&[(0, 0, b"070707")], &[(0, 0, b"070701")], &[(0, 0, b"070702")]]),
    ("application/x-debian-package", "application/x-archive", "deb", &[&[(0, 0, b"!<arch>\ndebian")]]),
    ("application/x-archive", "", "ar a", &[&[(0, 0, b"!<arch>")]]),
    ("application/x-rpm", "", "rpm", &[&[(0, 0, b"\xed\xab\xee\xdb")]]),
    ("application/x-iso9660-image", "", "iso", &[&[(32769, 32769, b"CD001")]]),

    ("application/x-parquet", "", "parquet", &[&[(0, 0, b"PAR1")]]),
    ("application/x-sqlite3", "", "", &[&[(0, 0, b"SQLite format 3\0")]]),
    ("application/x-msaccess", "", "accdb mdb", &[&[(0, 0, b"\0\x01\0\0Stan")]]),
    ("application/x-hdf", "", "hdf h5", &[&[(0, 0, b"\x89HDF\r\n\x1a\n")], &[(0, 0, b"\x0e\x03\x13\x01")]]),
    ("application/x-netcdf", "", "nc cdf", &[&[(0, 0, b"CDF\x01")], &[(0, 0, b"CDF\x02")]]),
    ("application/vnd.tcpdump.pcap", "", "pcap cap", &[&[(0, 0, b"\xd4\xc3\xb2\xa1")], &[(0, 0, b"\xa1\xb2\xc3\xd4")]]),
    ("application/dicom", "", "", &[&[(128, 128, b"DICM")]]),
    ("application/pdf", "", "pdf", &[&[(0, 3, b"%PDF-")]]),
    ("application/postscript", "", "ps eps", &[&[(0, 0, b"%!PS")]]),
    ("application/rtf", TEXT, "rtf", &[&[(0, 0, b"{\\rtf")]]),
    (OLE, "", "", &[&[(0, 0, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")]]),
    ("application/msword", OLE, "doc dot", &[]),
    ("application/vnd.ms-excel", OLE, "xls xlt", &[]),
    ("application/vnd.ms-powerpoint", OLE, "ppt pps", &[]),
    ("application/vnd.ms-outlook", OLE, "msg", &[]),

    ("image/png", "", "png", &[&[(0, 0, b"\x89PNG\r\n\x1a\n")]]),
    ("image/jpeg", "", "jpg jpeg jpe jfif", &[&[(0, 0, b"\xff\xd8\xff")]]),
    ("image/gif", "", "gif", &[&[(0, 0, b"GIF87a")], &[(0, 0, b"GIF89a")]]),
    ("image/tiff", "", "tiff tif", &[&[(0, 0, b"MM\0*")], &[(0, 0, b"II*\0")], &[(0, 0, b"MM\0+")], &[(0, 0, b"II+\0")]]),
    ("image/bmp", "", "bmp", &[&[(0, 0, b"BM"), (26, 26, b"\x01\0")]]),
    ("image/webp", "", "webp", &[&[RIFF, (8, 8, b"WEBP")]]),
    ("image/heic", "", "heic", &[&[(4, 4, b"ftypheic")], &[(4, 4, b"ftypheix")]]),
    ("image/avif", "", "avif", &[&[(4, 4, b"ftypavif")]]),
    ("image/vnd.adobe.photoshop", "", "psd", &[&[(0, 0, b"8BPS\0")]]),
    ("image/vnd.microsoft.icon", "", "ico", &[]),
    ("audio/mpeg", "", "mpga mp3 mp2", &[&[(0, 0, b"ID3\x02")], &[(0, 0, b"ID3\x03")], &[(0, 0, b"ID3\x04")], &[(0, 0, b"\xff\xfb")], &[(0, 0, b"\xff\xf3")]]),
    ("audio/vnd.wave", "", "wav", &[&[RIFF, (8, 8, b"WAVE")]]),
    ("audio/x-flac", "", "flac", &[&[(0, 0, b"fLaC")]]),
    ("audio/vorbis", "application/ogg", "ogg", &[&[(0, 0, b"OggS"), (29, 29, b"vorbis")]]),
    ("application/ogg", "", "ogx", &[&[(0, 0, b"OggS")]]),
    ("audio/midi", "", "mid midi", &[&[(0, 0, b"MThd")]]),
    ("audio/mp4", "", "mp4a m4a", &[&[(4, 4, b"ftypM4A ")]]),
    ("video/mp4", "video/quicktime", "mp4", &[&[(4, 4, b"ftypmp4")]]),
    ("video/quicktime", "", "qt mov", &[&[(4, 4, b"ftyp")], &[(4, 4, b"moov\0")]]),
    ("video/x-msvideo", "", "avi", &[&[RIFF, (8, 8, b"AVI ")]]),
    ("video/mpeg", "", "mpeg mpg", &[&[(0, 0, b"\0\0\x01\xb3")], &[(0, 0, b"\0\0\x01\xba")]]),
    ("application/x-matroska", "", "", &[&[(0, 0, b"\x1a\x45\xdf\xa3")]]),
    ("video/x-matroska", "application/x-matroska", "mkv", &[]),
    ("video/webm", "application/x-matroska", "webm", &[]),

    ("application/x-executable", "application/x-elf", "", &[&[(0, 0, b"\x7fELF"), (16, 16, b"\x02\0")]]),
    ("application/x-sharedlib", "application/x-elf", "", &[&[(0, 0, b"\x7fELF"), (16, 16, b"\x03\0")]]),
    ("application/x-elf", "", "", &[&[(0, 0, b"\x7fELF")]]),
    ("application/x-msdownload", "", "dll exe", &[&[(0, 0, b"MZ"), (64, 1024, b"PE\0\0")]]),
    ("application/java-vm", "", "class", &[&[(0, 0, b"\xca\xfe\xba\xbe")]]),
    ("application/wasm", "", "wasm", &[&[(0, 0, b"\0asm")]]),
    ("application/pgp-encrypted", "", "pgp", &[&[(0, 0, b"-----BEGIN PGP MESSAGE-----")]]),
    ("application/x-x509-cert", "", "crt pem", &[&[(0, 0, b"-----BEGIN CERTIFICATE-----")]]),

    ("application/xml", TEXT, "xml xsl xsd", &[&[(0, 0, b"<?xml")], &[(0, 0, b"\xef\xbb\xbf<?xml")], &[(0, 0, b"\xff\xfe<\0?\0")], &[(0, 0, b"\xfe\xff\0<\0?")]]),
    ("application/xhtml+xml", "", "xhtml xht", &[]),
    ("image/svg+xml", "", "svg", &[&[(0, 0, b"<svg")]]),
    ("application/atom+xml", "", "atom", &[]),
    ("application/rss+xml", "", "rss", &[]),
    ("application/xslt+xml", "", "xslt", &[]),
    ("application/vnd.google-earth.kml+xml", "", "kml", &[]),
    (HTML, "", "html htm", &[&[(0, 64, b"<!doctype html")], &[(0, 64, b"<html")], &[(0, 64, b"<head>")], &[(0, 64, b"<title>")], &[(0, 0, b"<body")]]),
    ("message/rfc822", TEXT, "eml", &[&[(0, 0, b"Return-Path:")], &[(0, 0, b"Received:")], &[(0, 0, b"Delivered-To:")], &[(0, 0, b"Message-ID:")], &[(0, 0, b"MIME-Version:")]]),
    ("text/calendar", "", "ics", &[&[(0, 0, b"BEGIN:VCALENDAR")]]),
    ("text/x-vcard", "", "vcf", &[&[(0, 0, b"BEGIN:VCARD")]]),
    ("application/x-sh", TEXT, "sh bash", &[&[(0, 0, b"#!/bin/sh")], &[(0, 0, b"#!/bin/bash")], &[(0, 0, b"#!/usr/bin/env bash")]]),
    ("text/x-python", "", "py", &[&[(0, 0, b"#!/usr/bin/env python")], &[(0, 0, b"#!/usr/bin/python")]]),
    ("application/json", TEXT, "json", &[]),
    ("text/javascript", "", "js mjs", &[]),
    ("text/css", "", "css", &[]),
    ("text/csv", "", "csv", &[]),
    ("text/tab-separated-values", "", "tsv", &[]),
    ("text/x-yaml", "", "yaml yml", &[]),
    ("text/x-log", "", "log", &[]),
    ("text/x-web-markdown", "", "md markdown", &[]),
    ("text/x-sql", "", "sql", &[]),
    ("text/x-ini", "", "ini", &[]),
    ("text/x-java-properties", "", "properties", &[]),
    ("text/x-java-source", "", "java", &[]),
    (TEXT, "", "txt text", &[&[(0, 0, b"\xef\xbb\xbf")], &[(0, 0, b"\xfe\xff")], &[(0, 0, b"\xff\xfe")]]),
    ("application/octet-stream", "", "bin", &[]),
];
