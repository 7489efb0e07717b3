use super::marks::Marks;
use super::outlet::{Outlet, State};
use crate::database::{Failure, Outcome};
use crate::pool::ConnectionPool;
use crate::turns::Turn;
use penstock_api::{
    Attribute, Component, Context, Driver, Dynamic, Expr, Fault, Relationship, Result, Service, fragments,
};
use penstock_record::Value;
use std::time::Duration;

/// Makes the `SELECT` statements that fetch a table's new rows, a page each, for ExecuteSQL to run.
///
/// What an expression gives for a table or a column is only ever a name. One run makes at most ten million pages.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.GenerateTableFetch",
    input = Allowed,
    placement = OneShard,
    check = GenerateTableFetch::check
)]
#[unsupported(
    "Database Type",
    was = "db-fetch-db-type",
    unless = ["Generic", "PostgreSQL", "MySQL"],
    because = "the pool's URL decides the dialect"
)]
#[unsupported("Database Dialect Service", because = "the pool's URL decides the dialect")]
pub struct GenerateTableFetch {
    /// The database.
    #[property("Database Connection Pooling Service")]
    pool: Service<ConnectionPool>,
    /// The table. Each has its own state.
    #[property("Table Name")]
    table: Expr,
    /// The columns, between commas. Without it, all of them.
    #[property("Columns to Return")]
    columns: Option<Expr>,
    /// Columns that only grow. A row is new if the first is larger than any so far, and no other is smaller.
    #[property("Maximum-value Columns")]
    growing: Option<Expr>,
    /// The longest wait for the database. Zero is no limit.
    #[property("Max Wait Time", default = "0 seconds")]
    limit: Expr<Duration>,
    /// The rows of one page, or its span of values. With zero, there is one statement.
    #[property("Partition Size", was = "gen-table-fetch-partition-size", default = "10000")]
    page_size: Expr<u32>,
    /// A column of whole numbers. A page is then a range of its values, which is faster than an `OFFSET`.
    #[property("Column for Value Partitioning", was = "gen-table-column-for-val-partitioning")]
    ranged: Option<Expr>,
    /// A condition that rows must meet. What an expression gives becomes SQL as it is.
    #[property("Additional WHERE Clause", was = ["db-fetch-where-clause", "Additional WHERE clause"])]
    condition: Option<Expr>,
    /// What orders the pages when there are no Maximum-value Columns.
    #[property("Custom ORDER BY Column", was = "gen-table-custom-orderby-column")]
    order: Option<Expr>,
    /// Whether a run that finds no rows makes a FlowFile with no statement.
    #[property(
        "Output Empty FlowFile on Zero Results",
        was = "gen-table-output-flowfile-on-zero-results",
        default = "false"
    )]
    tells_of_none: bool,
    /// `initial.maxvalue.` and a column's name: the value to start after, when there is no state.
    #[dynamic]
    initial: Dynamic<Expr>,
    /// The statements.
    success: Relationship,
    /// FlowFiles whose table cannot be queried.
    #[relationship(failure)]
    _failure: Relationship,
    /// Why it failed.
    #[writes("generatetablefetch.sql.error")]
    message: Attribute,
    /// The table.
    #[writes("generatetablefetch.tableName")]
    table_name: Attribute,
    /// Columns to Return.
    #[writes("generatetablefetch.columnNames")]
    column_names: Attribute,
    /// The statement's condition, without its range.
    #[writes("generatetablefetch.whereClause")]
    where_clause: Attribute,
    /// Maximum-value Columns.
    #[writes("generatetablefetch.maxColumnNames")]
    growing_names: Attribute,
    /// The size of its page.
    #[writes("generatetablefetch.limit")]
    page_limit: Attribute,
    /// Where its page starts.
    #[writes("generatetablefetch.offset")]
    page_offset: Attribute,
    /// The same for all of one run.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// Its place among those, from 0.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many statements they are.
    #[writes("fragment.count")]
    count: Attribute,
}

/// What one run has found. The names are SQL, and empty if not given.
struct Survey {
    table: String,
    columns: String,
    growing: String,
    ranged: String,
    order: String,
    conditions: Vec<String>,
    has_condition: bool,
    page_size: i128,
    /// The first offset, and the one after the last.
    span: (i128, i128),
}

impl Driver for GenerateTableFetch {
    async fn run(&self, cx: &Context) -> Result<()> {
        while let Some(turn) = Turn::next(cx).await {
            let mut outlet = Outlet::new(turn, self.success, None, cx);
            let outcome = async {
                let (survey, state) = self.survey(&outlet, cx).await?;
                self.put_out(survey, &mut outlet, cx).await.map(|()| (Relationship::REMOVE, state))
            };
            let outcome = outcome.await;
            outlet.end(outcome, Some(self.message)).await?;
        }
        Ok(())
    }
}

impl GenerateTableFetch {
    fn check(&mut self) -> Result<(), Fault> {
        if self.ranged.as_ref().and_then(Expr::constant).is_some_and(|name| name.contains(',')) {
            return Err(Fault::invalid("`Column for Value Partitioning` must be one column"));
        }
        Marks::check(&self.initial)
    }

    async fn survey(&self, outlet: &Outlet<'_>, cx: &Context) -> Outcome<(Survey, State)> {
        let (dialect, scope) = (self.pool.target.dialect, outlet.scope());
        let names = |list: &Option<Expr>| list.as_ref().map_or(Ok(String::new()), |list| dialect.names(list, scope));
        let (table, growing, ranged) =
            (dialect.names(&self.table, scope)?, names(&self.growing)?, names(&self.ranged)?);
        if self.table.constant().is_none() && dialect.items(&table).len() != 1 || dialect.items(&ranged).len() > 1 {
            return Err(Failure::refused("`Table Name` and `Column for Value Partitioning` must each be one name"));
        }
        let condition =
            self.condition.as_ref().map(|it| it.eval(scope)).transpose()?.filter(|it| !it.trim().is_empty());
        let page_size = i128::from(self.page_size.eval(scope)?);

        let mut connection = self.pool.lend(self.limit.eval(scope)?, cx).await?;
        let mut marks = Marks::load([&table, &table, &growing], &self.initial, outlet, &mut connection).await?;
        let mut conditions = marks.beyond(|value| dialect.literal(value));
        conditions.extend(condition.iter().map(|condition| format!("({condition})")));
        let extent = match &*ranged {
            "" => ["0".into(), if page_size == 0 { "COUNT(NULL)" } else { "COUNT(*)" }.into()],
            _ => [format!("MIN({ranged})"), format!("MAX({ranged})")],
        };
        let extent = marks.advance(&extent, &format!("{table} WHERE {}", all_of(&conditions)), &mut connection).await?;
        let known = marks.columns.iter().filter(|mark| !mark.value.is_null());
        conditions.extend(known.map(|mark| format!("{} <= {}", mark.sql, dialect.literal(&mark.value))));

        let whole = |value: &Value| {
            let wrong = |_| Failure::refused("`Column for Value Partitioning` must have whole numbers");
            value.text().parse::<i128>().map_err(wrong)
        };
        let span = match &extent[..] {
            [low, high] if !high.is_null() => (whole(low)?, whole(high)?.saturating_add((!ranged.is_empty()).into())),
            _ => (0, 0),
        };
        let growing = dialect.items(&growing).join(", ");
        let order = if growing.is_empty() { names(&self.order)? } else { growing.clone() };
        let (columns, has_condition) = (names(&self.columns)?, condition.is_some());
        Ok((
            Survey { table, columns, growing, ranged, order, conditions, has_condition, page_size, span },
            marks.state(),
        ))
    }

    async fn put_out(&self, mut survey: Survey, outlet: &mut Outlet<'_>, cx: &Context) -> Outcome<()> {
        const MAX_PAGES: u128 = 10_000_000;
        let (size, (start, end), identifier) = (survey.page_size, survey.span, fragments::identifier(cx));
        let pages = if size == 0 { 1 } else { end.abs_diff(start).div_ceil(size.unsigned_abs()) };
        if pages > MAX_PAGES {
            return Err(Failure::refused(format_args!("there would be {pages} pages; raise `Partition Size`")));
        }
        if pages == 0 && outlet.input().is_none() {
            cx.back_off();
        }
        let (pages, table) = (pages as i128, self.table.eval(outlet.scope())?);
        for page in 0..pages.max(self.tells_of_none.into()) {
            let offset = (size > 0 && pages > 0).then_some(start + page * size);
            let mut limit = offset.map(|_| size);
            // As in NiFi, the last range ends at the column's maximum unless only the state bounds it.
            if page + 1 == pages && !survey.ranged.is_empty() && (survey.conditions.is_empty() || survey.has_condition)
            {
                survey.conditions.push(format!("{} <= {}", survey.ranged, end - 1));
                limit = None;
            }
            let sql = if pages > 0 { survey.statement(offset, limit) } else { String::new() };
            let file = outlet.add(cx.content(sql.as_bytes()).await?).await?;
            file.set(self.table_name, &table).set(self.where_clause, all_of(&survey.conditions));
            file.set(self.identifier, &identifier).set_number(self.index, page).set_number(self.count, pages);
            for (key, text) in [(self.column_names, &survey.columns), (self.growing_names, &survey.growing)] {
                (!text.is_empty()).then(|| file.set(key, text));
            }
            for (key, number) in [(self.page_limit, limit), (self.page_offset, offset)] {
                number.map(|number| file.set_number(key, number));
            }
            cx.breathe().await;
        }
        Ok(())
    }
}

impl Survey {
    fn statement(&self, offset: Option<i128>, limit: Option<i128>) -> String {
        let Survey { table, ranged, order, .. } = self;
        let columns = if self.columns.is_empty() { "*" } else { &self.columns };
        let mut parts = vec![format!("SELECT {columns} FROM {table} WHERE {}", all_of(&self.conditions))];
        match offset {
            Some(offset) if ranged.is_empty() => {
                parts.extend((!order.is_empty()).then(|| format!("ORDER BY {order}")));
                parts.extend(limit.map(|limit| format!("LIMIT {limit}")));
                parts.extend((offset > 0).then(|| format!("OFFSET {offset}")));
            }
            Some(offset) => {
                parts.push(format!("AND {ranged} >= {offset}"));
                parts.extend(limit.map(|limit| format!("AND {ranged} < {}", offset.saturating_add(limit))));
            }
            None => {}
        }
        parts.join(" ")
    }
}

fn all_of(conditions: &[String]) -> String {
    if conditions.is_empty() { "1=1".into() } else { conditions.join(" AND ") }
}
