//! What comes nearest to NiFi's and MiNiFi's types that Penstock lacks.

/// Types between bars, and the one to use instead.
const ALTERNATIVES: &[(&str, &str)] = &[
    ("AppendHostInfo|CryptographicHashAttribute|HashAttribute", "UpdateAttribute"),
    ("DecryptContent|EncryptContent|TransformXml|ValidateXml", "ExecuteStreamCommand"),
    ("ExecuteGroovyScript|ExecutePythonProcessor|InvokeScriptedProcessor", "ExecuteScript"),
    ("ExecuteScript", "ExecuteStreamCommand"),
    ("EvaluateRegularExpression", "ExtractText"),
    ("EvaluateXQuery", "EvaluateXPath"),
    ("HazelcastMapCacheClient|RedisDistributedMapCacheClientService", "MapCacheClientService"),
    ("JSLTTransformJSON", "JoltTransformJSON"),
    ("ListenRELP", "ListenSyslog"),
    ("ListenTCPRecord", "ListenTCP"),
    ("ListenUDPRecord", "ListenUDP"),
    ("ModifyCompression", "CompressContent"),
    ("PostSlack|PutSlack", "InvokeHTTP"),
    ("PutSplunk", "PutTCP"),
    ("ReplaceTextWithMapping", "ReplaceText"),
    ("ScanAttribute", "RouteOnAttribute"),
];

pub(super) fn nearest(type_name: &str) -> Option<&'static str> {
    ALTERNATIVES.iter().find(|(names, _)| names.split('|').any(|name| name == type_name)).map(|(_, nearest)| *nearest)
}
