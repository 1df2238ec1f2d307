//! How a module decrypts the states of other stacks.

use std::collections::BTreeSet;

use hcl_edit::structure::{Block, Body};

use super::Module;

impl Module {
    /// For each method under `remote_state_data_sources`, the code of a module that uses that method
    /// for its own state. The last one names no method, and leaves that to `TF_ENCRYPTION`.
    pub fn decrypting_modules(&self) -> Vec<String> {
        let mut values = String::new();
        for (name, text) in &self.texts {
            if name.starts_with("variable ") {
                values += &format!("{text}\n");
            } else if let Some(local) = name.strip_prefix("local ") {
                values += &format!("locals {{\n{local} = {text}\n}}\n");
            }
        }
        let (mut keys, mut methods) = (String::new(), BTreeSet::new());
        for block in &self.encryption {
            match block.ident.as_str() {
                "key_provider" | "method" => {
                    keys += &format!("{}\n", Body::from_iter([block.clone()]));
                }
                "remote_state_data_sources" => add_methods(block, &mut methods),
                _ => {}
            }
        }
        let targets = methods.iter().map(|method| format!("state {{\nmethod = {method}\n}}\n"));
        let module =
            |target| format!("{values}terraform {{\nencryption {{\n{keys}{target}}}\n}}\n");
        targets.chain([String::new()]).map(module).collect()
    }
}

fn add_methods(block: &Block, methods: &mut BTreeSet<String>) {
    methods.extend(block.body.get_attribute("method").map(|method| method.value.to_string()));
    block.body.blocks().for_each(|inner| add_methods(inner, methods));
}
