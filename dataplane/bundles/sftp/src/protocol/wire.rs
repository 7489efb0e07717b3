//! The fields of SFTP's packets.

use super::Refusal;

/// What a server says of a file, or what it is asked to set.
#[derive(Clone, Default, Debug, PartialEq)]
pub struct Attributes {
    pub size: Option<u64>,
    /// The user and the group are sent only together.
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    /// With the type of the file.
    pub permissions: Option<u32>,
    /// Seconds since 1970. The time of access is set to the same.
    pub mtime: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Directory,
    Link,
    Other,
}

#[derive(Default)]
pub struct Fields(pub Vec<u8>);

pub struct Cursor<'p>(pub &'p [u8]);

const SIZE: u32 = 1;
const OWNERS: u32 = 2;
const PERMISSIONS: u32 = 4;
const TIMES: u32 = 8;
const EXTENDED: u32 = 1 << 31;

impl Attributes {
    pub fn bytes(&self) -> u64 {
        self.size.unwrap_or_default()
    }

    /// Some servers give no type for a file.
    pub fn kind(&self) -> Kind {
        match self.permissions.unwrap_or_default() & 0o170_000 {
            0 | 0o100_000 => Kind::File,
            0o040_000 => Kind::Directory,
            0o120_000 => Kind::Link,
            _ => Kind::Other,
        }
    }
}

impl Fields {
    /// Most requests begin with a path or a handle.
    pub fn about(subject: impl AsRef<[u8]>) -> Fields {
        Fields::default().string(subject)
    }

    pub fn word(mut self, word: u32) -> Fields {
        self.0.extend(word.to_be_bytes());
        self
    }

    pub fn long(mut self, long: u64) -> Fields {
        self.0.extend(long.to_be_bytes());
        self
    }

    pub fn string(self, bytes: impl AsRef<[u8]>) -> Fields {
        let mut fields = self.word(bytes.as_ref().len() as u32);
        fields.0.extend_from_slice(bytes.as_ref());
        fields
    }

    /// All but the size.
    pub fn attributes(self, about: &Attributes) -> Fields {
        let parts = [
            (OWNERS, about.uid.zip(about.gid).map(|(user, group)| vec![user, group])),
            (PERMISSIONS, about.permissions.map(|mode| vec![mode])),
            (TIMES, about.mtime.map(|time| vec![time, time])),
        ];
        let flags = parts.iter().filter(|(_, words)| words.is_some()).map(|(flag, _)| flag).sum();
        parts.into_iter().filter_map(|(_, words)| words).flatten().fold(self.word(flags), Fields::word)
    }
}

impl<'p> Cursor<'p> {
    pub fn word(&mut self) -> Result<u32, Refusal> {
        let word;
        (word, self.0) = self.0.split_first_chunk().ok_or_else(Refusal::malformed)?;
        Ok(u32::from_be_bytes(*word))
    }

    pub fn string(&mut self) -> Result<&'p [u8], Refusal> {
        let length = self.word()? as usize;
        self.0.split_off(..length).ok_or_else(Refusal::malformed)
    }

    pub fn attributes(&mut self) -> Result<Attributes, Refusal> {
        let flags = self.word()?;
        let mut next = |flag: u32| (flags & flag != 0).then(|| self.word()).transpose();
        let size = next(SIZE)?.zip(next(SIZE)?).map(|(high, low)| u64::from(high) << 32 | u64::from(low));
        let (uid, gid, permissions) = (next(OWNERS)?, next(OWNERS)?, next(PERMISSIONS)?);
        let (_accessed, mtime) = (next(TIMES)?, next(TIMES)?);
        for _ in 0..next(EXTENDED)?.unwrap_or_default() {
            self.string().and(self.string())?;
        }
        Ok(Attributes { size, uid, gid, permissions, mtime })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_field_and_refuses_every_cut() {
        let fields = Fields::default().word(EXTENDED | 15).long(5 << 32 | 6);
        let Fields(bytes) = [7, 8, 0o100_640, 9, 10, 1].into_iter().fold(fields, Fields::word).string("a").string("b");
        let whole = Attributes {
            size: Some(5 << 32 | 6),
            uid: Some(7),
            gid: Some(8),
            permissions: Some(0o100_640),
            mtime: Some(10),
        };
        let mut cursor = Cursor(&bytes);
        assert_eq!((cursor.attributes().ok(), cursor.0.len()), (Some(whole), 0));
        assert!((0..bytes.len()).all(|end| Cursor(&bytes[..end]).attributes().is_err()));
    }
}
