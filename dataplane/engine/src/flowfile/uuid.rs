//! A FlowFile's uuid is worked out from its id, so it is never stored, and leads back to the id.

use penstock_storage::Node;
use uuid::{Builder, Uuid};

/// The uuids of one node. The mapping is part of the disk format.
#[derive(Clone, Copy)]
pub struct Uuids {
    node: u64,
}

impl Uuids {
    pub fn of(node: &Node) -> Uuids {
        Uuids { node: node.id() }
    }

    pub fn format(self, id: u64) -> String {
        let mixed = mix(id ^ self.node);
        let tag = mix(mixed.wrapping_add(self.node));
        // A version 4 uuid has fixed bits in bytes 6 and 8, so the id keeps to the bytes around those.
        let bits = u128::from(mixed >> 32) << 96 | u128::from(tag) << 32 | u128::from(mixed as u32);
        Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().hyphenated().encode_lower(&mut [0; 36]).to_owned()
    }

    /// The id, if the uuid is one of this node's.
    pub fn parse(self, text: &str) -> Option<u64> {
        let uuid = Uuid::try_parse(text).ok()?;
        let id = unmix((uuid.as_u128() >> 96 << 32) as u64 | u64::from(uuid.as_u128() as u32)) ^ self.node;
        (Uuid::try_parse(&self.format(id)) == Ok(uuid)).then_some(id)
    }
}

const FACTOR: u64 = 0xd6e8_feb8_6659_fd93;
/// `FACTOR * INVERSE` is 1, modulo 2 to the 64th.
const INVERSE: u64 = 0xcfee_444d_8b59_a89b;

fn mix(value: u64) -> u64 {
    fold(fold(fold(value).wrapping_mul(FACTOR)).wrapping_mul(FACTOR))
}

fn unmix(value: u64) -> u64 {
    fold(fold(fold(value).wrapping_mul(INVERSE)).wrapping_mul(INVERSE))
}

/// Its own inverse.
fn fold(value: u64) -> u64 {
    value ^ value >> 32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uuid_leads_back_to_its_id_on_its_own_node_only() {
        let (mine, other) = (Uuids { node: 7 }, Uuids { node: 8 });
        for id in [1, 2, 1 << 32, u64::MAX] {
            let text = mine.format(id);
            assert_eq!(Uuid::try_parse(&text).unwrap().get_version_num(), 4);
            assert_eq!((mine.parse(&text), other.parse(&text)), (Some(id), None));
        }
    }
}
