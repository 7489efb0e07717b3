//! Finds the objects that are records, in a stream of arrays and objects of any size.

use crate::window::Window;
use penstock_api::{Charset, Content, Context, Error, Result};
use penstock_record::json::{Cursor, Dialect, Stop};
use penstock_record::{MAX_DEPTH, Pull, Schema, Shape};

pub struct Walk {
    /// What closes each array and object that is open.
    open: Vec<u8>,
    is_first: bool,
    /// The name of the member that holds the records, until it is found.
    sought: Option<String>,
    /// How many are open outside that member.
    floor: Option<usize>,
    has_ended: bool,
}

impl Walk {
    pub fn new(sought: Option<String>) -> Walk {
        Walk { open: vec![], is_first: true, sought, floor: None, has_ended: false }
    }

    /// Gives the next record's object to `read`, which may be called again for it after a refill.
    #[inline]
    pub fn pull(
        &mut self,
        window: &mut Window,
        dialect: &Dialect,
        mut read: impl FnMut(&mut Cursor) -> Result<(), Stop>,
    ) -> Result<Pull> {
        while !self.has_ended {
            let mut cursor = Cursor::new(window.rest(), window.is_last(), dialect);
            let (outcome, at) = (self.step(&mut cursor, &mut read), cursor.at);
            match outcome {
                Ok(true) => {
                    window.consume(at);
                    return Ok(Pull::Record);
                }
                Ok(false) => window.consume(at),
                Err(Stop::Short) if !window.is_last() => return Ok(Pull::NeedsInput),
                Err(stop) => return Err(window.locate(at, stop.into_error())),
            }
        }
        Ok(Pull::End)
    }

    pub async fn infer(mut self, content: &Content, dialect: &Dialect, cx: &Context) -> Result<Schema> {
        let (mut window, mut shape) = (Window::open(content, Charset::UTF_8).await?, Shape::default());
        while window.next(cx, |window| self.pull(window, dialect, |cursor| cursor.observe(&mut shape, 0))).await? {}
        Ok(shape.schema())
    }

    /// Says whether it passed a record. It changes nothing unless it succeeds.
    #[inline]
    fn step(
        &mut self,
        cursor: &mut Cursor,
        read: &mut impl FnMut(&mut Cursor) -> Result<(), Stop>,
    ) -> Result<bool, Stop> {
        let mut is_found = false;
        match self.open.last() {
            None if cursor.is_at_end() => {
                self.has_ended = true;
                return Ok(false);
            }
            Some(end) if !cursor.has_next(*end, self.is_first)? => {
                self.open.pop();
                (self.is_first, self.has_ended) = (false, self.floor == Some(self.open.len()));
                return Ok(false);
            }
            Some(b'}') => is_found = Some(&*cursor.key()?) == self.sought.as_deref(),
            _ => {}
        }
        let (first, is_wanted) = (cursor.peek()?, is_found || self.sought.is_none());
        match first {
            b'{' if is_wanted => read(cursor)?,
            b'{' | b'[' if self.open.len() == MAX_DEPTH => {
                return Err(Error::data(format_args!("the JSON nests more than {MAX_DEPTH} deep")).into());
            }
            b'{' | b'[' => {
                if is_found {
                    (self.sought, self.floor) = (None, Some(self.open.len()));
                }
                self.open.push(if first == b'{' { b'}' } else { b']' });
                self.is_first = true;
                cursor.at += 1;
                return Ok(false);
            }
            _ if is_wanted && !(is_found && first == b'n') => return Err(cursor.expected("an object for each record")),
            _ => cursor.observe(&mut Shape::default(), 0)?,
        }
        (self.is_first, self.has_ended) = (false, is_found);
        Ok(first == b'{')
    }
}
