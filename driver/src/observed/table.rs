//! rocprofv3's `kernel_trace.csv`, and the `agent_info.csv` beside it. A spreadsheet may have saved either again.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, Reader, ReaderBuilder};

use super::trace::{Dispatch, Trace};
use super::{FORMATS, open};
use crate::text::printable;

const ROUNDED: &str = "a spreadsheet has rounded its timestamps, so the times are lost: give the file that the profiler wrote";
/// A spreadsheet keeps 15 digits.
const LEAST_ROUNDED: u64 = 1_000_000_000_000_000;

struct Table<R> {
    rows: Reader<R>,
    columns: Vec<String>,
}

impl<R: Read> Table<R> {
    /// `start` is how the text begins.
    fn new(start: &str, text: R) -> Result<Table<R>> {
        let mut lines = start.lines();
        let names_separator = start.starts_with("sep=");
        let header = lines.nth(names_separator.into()).unwrap_or_default();
        let separator = [b'\t', b';', b',']
            .into_iter()
            .max_by_key(|&separator| header.matches(char::from(separator)).count());
        let mut builder = ReaderBuilder::new();
        builder
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16);
        let mut rows = builder
            .delimiter(separator.unwrap_or(b','))
            .from_reader(text);
        let header = rows
            .byte_records()
            .nth(names_separator.into())
            .transpose()?
            .unwrap_or_default();
        let name = |cell| {
            String::from_utf8_lossy(cell)
                .trim_matches([' ', '"', '\u{feff}'])
                .to_lowercase()
        };
        Ok(Table {
            columns: header.iter().map(name).collect(),
            rows,
        })
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.eq_ignore_ascii_case(name))
    }

    fn column(&self, name: &str) -> Result<usize> {
        self.find(name)
            .with_context(|| format!("it has no column `{name}`, so it is not {FORMATS}"))
    }

    fn axes(&self, name: &str) -> Result<[usize; 3]> {
        let [x, y, z] = ["X", "Y", "Z"].map(|axis| self.column(&format!("{name}_{axis}")));
        Ok([x?, y?, z?])
    }

    /// The first GPU in a table of agents.
    fn read_agents(mut self, trace: &mut Trace) -> Result<()> {
        let [processor, product] = [self.column("Name")?, self.column("Product_Name")?];
        for row in self.rows.byte_records() {
            let row = row?;
            let [processor, product] = [processor, product]
                .map(|at| String::from_utf8_lossy(row.get(at).unwrap_or_default()));
            if processor.starts_with("gfx") {
                trace.set_gpu(&processor, &product);
            }
        }
        Ok(())
    }
}

fn number(row: &ByteRecord, column: usize, names: &[String]) -> Result<u64> {
    let cell = row.get(column).unwrap_or_default().trim_ascii();
    if let Some(number) = str::from_utf8(cell).ok().and_then(|text| text.parse().ok()) {
        return Ok(number);
    }
    let (text, line) = (
        printable(&String::from_utf8_lossy(cell)),
        row.position().map_or(0, csv::Position::line),
    );
    let is_rounded = names[column].ends_with("timestamp")
        && text.contains(['E', 'e'])
        && text.replace(',', ".").parse::<f64>().is_ok();
    ensure!(!is_rounded, "line {line} has `{text}`: {ROUNDED}");
    ensure!(column < row.len(), "line {line} is cut short");
    bail!(
        "line {line} has `{text}` as its {}, which is no plain whole number; has a spreadsheet formatted it?",
        names[column]
    )
}

pub fn read(path: &Path, start: &str, text: impl Read, trace: &mut Trace) -> Result<()> {
    let mut table = Table::new(start, text)?;
    if table.find("Agent_Type").is_some() {
        return table.read_agents(trace);
    }
    let (name, times) = (
        table.column("Kernel_Name")?,
        [
            table.column("Start_Timestamp")?,
            table.column("End_Timestamp")?,
        ],
    );
    let (grid, block) = (table.axes("Grid_Size")?, table.axes("Workgroup_Size")?);
    let lds = table
        .find("LDS_Block_Size")
        .or(table.find("Group_Segment_Size"));
    // The profiler quotes its header, and a spreadsheet does not.
    let (mut row, mut rows, mut is_rounded) = (ByteRecord::new(), 0, !start.starts_with('"'));
    while table.rows.read_byte_record(&mut row)? {
        if row.iter().all(|cell| cell.trim_ascii().is_empty()) {
            continue;
        }
        let line = || row.position().map_or(0, csv::Position::line);
        ensure!(
            row.iter().skip(table.columns.len()).all(<[u8]>::is_empty),
            "line {} has more cells than there are columns",
            line()
        );
        let number = |column| number(&row, column, &table.columns);
        let axes = |[x, y, z]: [usize; 3]| anyhow::Ok(Some([number(x)?, number(y)?, number(z)?]));
        let [began, ended] = [number(times[0])?, number(times[1])?];
        ensure!(began <= ended, "line {} ends before it starts", line());
        is_rounded &= began >= LEAST_ROUNDED && began % 10 == 0 && ended % 10 == 0;
        let all_lds_bytes = lds
            .map(number)
            .transpose()?
            .and_then(|bytes| bytes.try_into().ok());
        let dispatch = Dispatch {
            grid: axes(grid)?,
            counts_threads: true,
            block: axes(block)?,
            dynamic_lds_bytes: None,
            all_lds_bytes,
        };
        let kernel =
            trace.kernel(String::from_utf8_lossy(row.get(name).unwrap_or_default()).trim());
        trace.add(kernel, dispatch, 1, (ended - began) as f64 * 1e-9);
        rows += 1;
    }
    ensure!(!is_rounded || rows == 0, ROUNDED);
    let own = path.file_name().unwrap_or_default().to_string_lossy();
    if let Some((prefix, _)) = own.rsplit_once("kernel_trace")
        && let Ok((head, text)) = open(&path.with_file_name(format!("{prefix}agent_info.csv")))
    {
        Table::new(&String::from_utf8_lossy(&head), text)?
            .read_agents(trace)
            .context("cannot read the agent_info.csv beside it")?;
    }
    Ok(())
}
