//! The bulk API of Elasticsearch and OpenSearch.

/// Declares a component with what both that put documents have. It gives them `target`, `fail` and `tell`.
macro_rules! putting {
    ($(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$($meta)*])*
        #[tuning("Max JSON Field String Length", unless = "20 MB", because = "a document may have 64 MB")]
        pub struct $name {
            /// The cluster.
            #[property("Client Service", was = "el-rest-client-service")]
            cluster: penstock_api::Service<$crate::elasticsearch::cluster::Cluster>,
            /// What to do with each document.
            #[property("Index Operation", was = "put-es-record-index-op", default = "index")]
            operation: penstock_api::Expr<$crate::elasticsearch::bulk::Operation>,
            /// The index.
            #[property("Index", was = "el-rest-fetch-index")]
            index: penstock_api::Expr,
            /// The mapping type, for versions before 7.
            #[property("Type", was = "el-rest-type", default = "")]
            mapping_type: penstock_api::Expr,
            $($fields)*
            /// Whether deleting a document that is not there is a success.
            #[property(
                "Treat Not Found as Success",
                was = [
                    "put-es-not_found-is-error",
                    "put-es-json-not_found-is-error",
                    "put-es-record-not_found-is-error",
                ],
                default = "true"
            )]
            forgives_absence: bool,
            /// Whether the errors of documents raise a bulletin.
            #[property("Log Error Responses", was = "put-es-record-log-error-responses", default = "false")]
            logs_errors: bool,
            /// Whether they go to `error_responses`.
            #[property("Output Error Responses", was = "put-es-output-error-responses", default = "false")]
            outputs_errors: bool,
            /// `BULK:NAME` is a member of each action, such as `routing`. `HEADER:NAME` is a header of the request.
            /// Any other is a parameter of its URL, such as `refresh` or `pipeline`.
            #[dynamic]
            extras: penstock_api::Dynamic<penstock_api::Expr>,
            /// FlowFiles for all of whose documents the cluster has answered, well or not.
            original: penstock_api::Relationship,
            /// The documents that it has taken.
            successful: penstock_api::Relationship,
            /// The documents that it has refused.
            errors: penstock_api::Relationship,
            /// What it has said of those, as an array in JSON.
            #[relationship(when = outputs_errors)]
            error_responses: penstock_api::Relationship,
            /// FlowFiles for which it was away or busy for several tries, penalized.
            retry: penstock_api::Relationship,
            /// FlowFiles that are malformed, or whose request it has refused whole, penalized.
            #[relationship(failure)]
            failure: penstock_api::Relationship,
            /// In `retry` and `failure`: the cause.
            #[writes("elasticsearch.put.error")]
            put_error: penstock_api::Attribute,
            /// In `errors`: what the cluster has said.
            #[writes("elasticsearch.bulk.error")]
            bulk_error: penstock_api::Attribute,
            /// How many documents it has refused.
            #[writes("elasticsearch.put.error.count")]
            error_count: penstock_api::Attribute,
            /// How many it has taken.
            #[writes("elasticsearch.put.success.count")]
            success_count: penstock_api::Attribute,
        }

        impl $name {
            fn target(
                &self,
                file: &penstock_api::FlowFile,
            ) -> penstock_api::Result<$crate::elasticsearch::cluster::Target> {
                $crate::elasticsearch::cluster::Target::new(&self.extras, self.forgives_absence, file)
            }

            fn fail(
                &self,
                failure: &$crate::elasticsearch::cluster::Failure,
                file: &mut penstock_api::FlowFile,
                cx: &penstock_api::Context,
            ) -> penstock_api::Relationship {
                file.undo();
                cx.error(format_args!("FlowFile {}: {}", file.uuid(), failure.message));
                file.set(self.put_error, &failure.message).penalize();
                if failure.may_pass { self.retry } else { self.failure }
            }

            async fn tell(
                &self,
                refusals: &[serde_json::Value],
                file: &mut penstock_api::FlowFile,
                cx: &penstock_api::Context,
            ) -> penstock_api::Result<()> {
                let Some(first) = refusals.first() else { return Ok(()) };
                if self.logs_errors {
                    cx.error(format_args!("FlowFile {}: documents were refused, the first with {first}", file.uuid()));
                }
                if self.outputs_errors {
                    let content = cx.content(&serde_json::to_vec_pretty(refusals)?).await?;
                    file.child(self.error_responses, content).await?.set_number(self.error_count, refusals.len());
                }
                Ok(())
            }
        }
    };
}

mod bulk;
mod cluster;
mod documents;
mod fields;
mod put_json;
mod put_record;
mod service;

pub use put_json::PutElasticsearchJson;
pub use put_record::PutElasticsearchRecord;
pub use service::ElasticSearchClientServiceImpl;
