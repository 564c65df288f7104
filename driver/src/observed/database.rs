//! rocprofv3's database, rocpd, through its view `kernels`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};

use super::trace::{Dispatch, Trace};

const COLUMNS: &str =
    "name, \"end\" - start, grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z";

pub fn read(path: &Path, trace: &mut Trace) -> Result<()> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let select = |lds| database.prepare(&format!("SELECT {COLUMNS}, {lds} FROM kernels"));
    let mut kernels = (select("lds_size, static_lds_size")
        .or_else(|_| select("lds_size, NULL"))
        .or_else(|_| select("NULL, NULL")))
    .context("it is a database, but has no view `kernels` like rocprofv3's")?;
    let mut rows = kernels.query([])?;
    while let Some(row) = rows.next()? {
        let axes = |first: usize| {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                row.get::<_, i64>(first + axis)
                    .ok()
                    .and_then(|size| size.try_into().ok())
            });
            Some([x?, y?, z?])
        };
        let (all, own): (Option<u32>, Option<u32>) = (row.get(8)?, row.get(9)?);
        let dispatch = Dispatch {
            grid: axes(2),
            counts_threads: true,
            block: axes(5),
            dynamic_lds_bytes: all.zip(own).map(|(all, own)| all.saturating_sub(own)),
            all_lds_bytes: all,
        };
        let (kernel, nanoseconds) = (
            trace.kernel(row.get_ref(0)?.as_str()?),
            row.get::<_, f64>(1)?,
        );
        ensure!(nanoseconds >= 0.0, "a kernel in it ends before it starts");
        trace.add(kernel, dispatch, 1, nanoseconds * 1e-9);
    }
    let agent = "SELECT name, product_name FROM rocpd_info_agent WHERE type = 'GPU'";
    if let Ok((processor, product)) = database.query_row(agent, [], |row| {
        Ok((row.get::<_, String>(0)?, row.get::<_, Option<String>>(1)?))
    }) {
        trace.set_gpu(&processor, &product.unwrap_or_default());
    }
    Ok(())
}
