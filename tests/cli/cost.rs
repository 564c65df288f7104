//! What one run-time read costs with the passes, against stock.

use crate::scene::Scene;

#[test]
fn a_read_is_never_dearer_than_stock_and_far_cheaper_for_large_arrays() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/one-read.hip", "a.hip");
    let kernels = scene.kernels("a.hip");
    assert_eq!(kernels.len(), 98);
    for kernel in kernels {
        let most = match kernel["name"].as_str().unwrap() {
            "float_32_divergent" => 0.55,
            "half_32_divergent" | "half_32_uniform" => 0.45,
            "byte_32_divergent" | "byte_32_uniform" => 0.3,
            _ => 1.0,
        };
        let instructions = |side: &serde_json::Value| side["instructions"].as_f64().unwrap();
        let share = instructions(&kernel) / instructions(&kernel["stock"]);
        assert!(
            share <= most,
            "{} on {}: {share}",
            kernel["name"],
            kernel["target"]
        );
        assert_eq!(kernel["scratch_bytes"], 0);
    }
}
