use penstock_api::{Component, Context, Dynamic, Expr, Fault, FlowFile, Key, Pattern, Processor, Relationship, Result};
use std::cell::RefCell;

/// Sets and deletes attributes.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.attributes.UpdateAttribute", check = UpdateAttribute::prepare)]
#[tuning("Cache Value Lookup Cache Size", was = "canonical-value-lookup-cache-size", unless = "100")]
#[unsupported("Store State", unless = "Do not store state")]
#[unsupported("Stateful Variables Initial Value")]
pub struct UpdateAttribute {
    /// Attributes whose whole name matches this are deleted, even if they have just been set.
    #[property("Delete Attributes Expression")]
    delete: Option<Expr<Pattern>>,
    /// An attribute to set. Every value is worked out from the attributes that the FlowFile came with.
    #[dynamic]
    updates: Dynamic<Expr>,
    /// Every FlowFile.
    success: Relationship,
    #[state]
    tags: Vec<u8>,
    /// The new values, one after another, and where each ends.
    #[state]
    values: RefCell<(String, Vec<usize>)>,
}

impl UpdateAttribute {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.tags = self.updates.iter().map(|(name, _)| Key::new(name).tag()).collect();
        Ok(())
    }
}

impl Processor for UpdateAttribute {
    async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
        let delete = self.delete.as_ref().map(|pattern| pattern.eval(file)).transpose()?;
        let (values, ends) = &mut *self.values.borrow_mut();
        values.clear();
        ends.clear();
        for (_, value) in &self.updates {
            value.write(file, values)?;
            ends.push(values.len());
        }
        let mut start = 0;
        for (((name, _), tag), end) in self.updates.iter().zip(&self.tags).zip(ends) {
            file.set(Key::with_tag(name, *tag), &values[std::mem::replace(&mut start, *end)..*end]);
        }
        if let Some(pattern) = delete {
            for name in file.attributes().into_keys().map(str::to_owned).collect::<Vec<_>>() {
                if pattern.matches(&name)? {
                    file.remove(&name);
                }
            }
        }
        Ok(self.success)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use penstock_api::Runner;

    #[test]
    fn values_see_the_old_attributes_and_deleting_comes_last() {
        let properties =
            [("a", "${b}"), ("b", "${a}"), ("tmp.new", "x"), ("Delete Attributes Expression", r"tmp\..*|uuid")];
        let mut runner = Runner::processor::<UpdateAttribute>(&properties);
        let file = runner.enqueue("", &[("a", "1"), ("b", "2"), ("tmp.old", "3")]).run().file("success", 0);
        assert_eq!(file.attributes.keys().collect::<Vec<_>>(), ["a", "b", "filename", "path", "uuid"]);
        assert_eq!((file.get("a"), file.get("b")), (Some("2"), Some("1")));
    }
}
