//! The name by which a broker knows a component from one start to the next.

use penstock_api::Context;

/// 23 letters and digits, which every MQTT broker must take. It comes of the node's data and the component's id.
pub fn client_name(cx: &Context) -> String {
    // FNV-1a, since the standard library's hash may change between releases.
    let bytes = cx.node_id().to_le_bytes().into_iter().chain(cx.id().bytes());
    let hash =
        bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("penstock{:015x}", hash >> 4)
}
