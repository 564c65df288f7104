//! Statements that hold other statements.

use super::Writer;

impl Writer {
    pub fn conditional(&mut self) {
        let condition = self.code.condition();
        let otherwise = self.code.branch(&condition);
        self.nested();
        if self.code.chance(50) {
            return self.code.join(&otherwise);
        }
        let after = self.code.fresh("after");
        effect!(self.code, "br label %{after}");
        self.code.start(&otherwise);
        self.nested();
        self.code.join(&after);
    }

    pub fn repeat(&mut self) {
        let trips = self.code.rng.u64(2..6);
        let last = match self.code.chance(50) {
            true => self.code.index(trips),
            false => (trips - 1).to_string(),
        };
        let opened = self.code.open_loop(trips);
        self.nested();
        let again = self.code.until(&opened, &last);
        self.code.close_loop(opened, &again, &[]);
    }

    /// Two cases lead straight to the phi of a pointer, which so has two edges from one block.
    pub fn switch(&mut self) {
        let object = self.untyped_object();
        let ty = self.access_type(object.size());
        let [direct, other] = [(); 2].map(|()| self.window(&object, &ty));
        let key = self.code.index(4);
        let before = self.code.block.clone();
        let [default, after] = ["default", "after"].map(|prefix| self.code.fresh(prefix));
        effect!(
            self.code,
            "switch i32 {key}, label %{default} [ i32 0, label %{after} i32 2, label %{after} ]"
        );
        self.code.start(&default);
        self.nested();
        let edge = format!("[{}, %{before}]", direct.pointer);
        let edges = format!("{edge}, {edge}, [{}, %{}]", other.pointer, self.code.block);
        self.code.join(&after);
        let pointer = value!(self.code, "phi {} {edges}", object.pointer_type());
        self.load_or_store(&direct.moved(pointer, &ty, other.align));
    }

    pub fn early_return(&mut self) {
        let key = self.code.index(4);
        let stays = value!(self.code, "icmp ne i32 {key}, 1");
        self.code.leave_unless(&stays, "ret void");
    }
}
