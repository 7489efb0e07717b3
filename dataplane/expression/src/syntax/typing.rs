//! Builds nodes from their parts, checking types and doing now whatever need not wait for a FlowFile.

use super::Fault;
use crate::ResultType;
use crate::functions::{self, Function, Input};
use crate::group::{Group, Reducer, Reduction};
use crate::java_number::Number;
use crate::java_time::Zone;
use crate::node::{Call, Node};
use crate::value::Value;
use std::ops::RangeInclusive;

pub(super) struct Typed {
    pub node: Node,
    pub result: ResultType,
    /// The longest path from this node to a leaf, which bounds the stack that evaluation needs.
    pub depth: usize,
}

impl Typed {
    pub(super) fn text(node: Node) -> Self {
        Self { node, result: ResultType::String, depth: 1 }
    }

    pub(super) fn is_bare_attribute(&self) -> bool {
        matches!(self.node, Node::Attribute(_) | Node::Indirect(_))
    }

    pub(super) fn into_text(self, offset: usize) -> Result<Self, Fault> {
        if self.result == ResultType::String { Ok(self) } else { call(&functions::TO_STRING, self, Vec::new(), offset) }
    }

    /// The node to use where `function` wants `input`.
    pub(super) fn convert(self, input: Input, function: &str, offset: usize) -> Result<Node, Fault> {
        use ResultType as Type;
        let wanted = match (input, self.result) {
            (Input::Boolean, Type::Boolean | Type::String) | (Input::Instant, Type::Instant) => None,
            (Input::Boolean, _) => Some("true or false"),
            (Input::Instant, _) => Some("the result of toInstant()"),
            (Input::Number, Type::Boolean) => Some("a number"),
            (Input::Time, Type::Boolean) => Some("a date"),
            (Input::Scalar, Type::Date | Type::Instant) => Some("text, a number, or true or false"),
            _ => None,
        };
        if let Some(wanted) = wanted {
            return Err(Fault::new(offset, format_args!("{function} needs {wanted}, but this is a {:?}", self.result)));
        }
        let Node::Constant(constant) = &self.node else { return Ok(self.node) };
        let Ok(Some(text)) = constant.clone().into_text(&Zone::utc()) else { return Ok(self.node) };
        match input {
            Input::Text => Ok(Node::literal(text.into_owned())),
            Input::Prepared(prepare) => prepare(&text).map_err(|error| Fault::new(offset, error)),
            Input::Number if self.result == Type::String => match Number::parse(&text) {
                Ok(number) => Ok(Node::Constant(number.map_or(Value::Null, Value::from))),
                Err(error) => Err(Fault::new(offset, error)),
            },
            _ => Ok(self.node),
        }
    }
}

pub(super) fn call(
    function: &'static Function,
    subject: Typed,
    arguments: Vec<(usize, Typed)>,
    offset: usize,
) -> Result<Typed, Fault> {
    let name = function.name;
    check_count(name, function.required..=function.allowed, arguments.len(), offset)?;
    if name == "toInstant" && arguments.len() == 1 {
        return Err(Fault::new(offset, "toInstant takes a pattern and a time zone, or no arguments"));
    }
    if let "append" | "prepend" = name {
        let mut pieces = vec![subject];
        pieces.extend(arguments.into_iter().map(|(_, argument)| argument));
        pieces.rotate_left(usize::from(name == "prepend"));
        return Ok(concat(pieces));
    }
    let depth = arguments.iter().map(|(_, argument)| argument.depth).fold(subject.depth, usize::max) + 1;
    let subject = subject.convert(function.subject, name, offset)?;
    let inputs = function.inputs.iter().cycle();
    let arguments = arguments.into_iter().zip(inputs).map(|((at, argument), input)| argument.convert(*input, name, at));
    let call = Call { function, subject, arguments: arguments.collect::<Result<_, _>>()? };
    Ok(Typed { node: Node::Call(Box::new(call)), result: function.result, depth })
}

pub(super) fn concat(pieces: Vec<Typed>) -> Typed {
    let (mut nodes, mut depth) = (Vec::new(), 0);
    for piece in pieces {
        match piece.node {
            Node::Concat(inner) if nodes.is_empty() => (nodes, depth) = (inner, piece.depth),
            Node::Concat(inner) => {
                nodes.extend(inner);
                depth = depth.max(piece.depth);
            }
            node => {
                nodes.push(node);
                depth = depth.max(piece.depth + 1);
            }
        }
    }
    Typed { depth, ..Typed::text(Node::Concat(nodes)) }
}

pub(super) fn reduce(group: Group, group_depth: usize, body: Typed, reducer: Reducer) -> Typed {
    let result = match reducer {
        Reducer::Any | Reducer::All => ResultType::Boolean,
        Reducer::Count => ResultType::WholeNumber,
        Reducer::Join(_) => ResultType::String,
    };
    let node = Node::Reduction(Box::new(Reduction { group, body: body.node, reducer }));
    Typed { node, result, depth: body.depth.max(group_depth) + 2 }
}

pub(super) fn check_count(name: &str, allowed: RangeInclusive<usize>, given: usize, at: usize) -> Result<(), Fault> {
    if allowed.contains(&given) {
        return Ok(());
    }
    let wanted = match allowed.into_inner() {
        (0, 0) => "no arguments".to_owned(),
        (1, 1) => "1 argument".to_owned(),
        (least, usize::MAX) => format!("{least} or more arguments"),
        (least, most) if least == most => format!("{least} arguments"),
        (least, most) => format!("{least} to {most} arguments"),
    };
    Err(Fault::new(at, format_args!("{name} takes {wanted}, not {given}")))
}
