//! Finds in a query's text which columns of a row it takes.

/// Turns each `:name`, as psql would take it, into a `$n`. Also returns the names in that order.
pub fn number_parameters(text: &str) -> (String, Vec<&str>) {
    let (mut numbered, mut names, mut rest) = (String::new(), Vec::new(), text);
    while let Some((before, after)) = rest.split_once(':') {
        let length = after.find(|c: char| !c.is_ascii_lowercase() && c != '_');
        let (name, following) = after.split_at(length.unwrap_or(after.len()));
        numbered += before;
        if name.is_empty() || numbered.ends_with(':') {
            numbered.push(':');
            rest = after;
            continue;
        }
        let index = names.iter().position(|known| *known == name).unwrap_or(names.len());
        names.extend((index == names.len()).then_some(name));
        numbered += &format!("${}", index + 1);
        rest = following;
    }
    (numbered + rest, names)
}

/// The names in `unnest($1) AS t (name type, …)`. An `INSERT` of `SELECT *` from there must list
/// the same names in the same order.
pub fn record_columns(text: &str) -> Vec<&str> {
    let list_after = |marker: &str| {
        let list = text.split_once(marker)?.1.split_once('(')?.1.split_once(')')?.0;
        list.split(',').map(|column| column.split_whitespace().next()).collect::<Option<Vec<_>>>()
    };
    let columns = list_after("unnest($1) AS").unwrap_or_default();
    let inserted = list_after("INSERT INTO").filter(|_| text.contains("SELECT * FROM unnest"));
    if columns.is_empty() || inserted.is_some_and(|inserted| inserted != columns) {
        pgrx::error!("the lists of columns are missing or differ in this query: {text}");
    }
    columns
}
