//! Measures tool search: `recall FOLDER`.
//!
//! The folder holds `tools.jsonl` (`name`, `description`, `parameters`) and `queries.jsonl`
//! (`query`, and the `tool` that is right). With the feature `embeddings` it also measures search
//! by meaning. Times are CPU time, so that a busy machine does not count.

use std::error::Error;
use std::path::{Path, PathBuf};

use cpu_time::ProcessTime;
use serde_json::Value;
use tooldef::{DynamicTool, ToolManager, ToolManagerBuilder};

type Outcome<T> = Result<T, Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: recall FOLDER")?);
    let tools = rows(&folder.join("tools.jsonl"))?;
    let queries = rows(&folder.join("queries.jsonl"))?;

    measure("words", builder(&tools, 1)?, &queries).await?;
    // Only the times count here, since each tool has nine equals.
    measure(
        "words, every tool ten times",
        builder(&tools, 10)?,
        &queries,
    )
    .await?;
    #[cfg(feature = "embeddings")]
    {
        let embedder = tooldef_toolbox::LocalEmbedder::from_hub().await?;
        // On a busy machine the embedder could time out, and the search would go by words alone.
        tokio::time::pause();
        measure(
            "words and meaning",
            builder(&tools, 1)?.embedder(embedder),
            &queries,
        )
        .await?;
    }
    Ok(())
}

fn rows(path: &Path) -> Outcome<Vec<Value>> {
    let text = std::fs::read_to_string(path).map_err(|e| format!("{}: {e}", path.display()))?;
    Ok(text
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?)
}

fn field<'a>(row: &'a Value, name: &str) -> Outcome<&'a str> {
    Ok(row[name]
        .as_str()
        .ok_or_else(|| format!("a row has no `{name}`"))?)
}

fn builder(tools: &[Value], copies: usize) -> Outcome<ToolManagerBuilder> {
    let mut builder = ToolManager::builder();
    for copy in 0..copies {
        let suffix = if copy == 0 {
            String::new()
        } else {
            format!("_{copy}")
        };
        for tool in tools {
            let name = field(tool, "name")?.to_owned() + suffix.as_str();
            let (about, schema) = (field(tool, "description")?, tool["parameters"].clone());
            let echo = |arguments: Value, _| async move { Ok(arguments) };
            builder = builder.tool(DynamicTool::new(name, about, schema, echo)?);
        }
    }
    Ok(builder)
}

async fn measure(label: &str, builder: ToolManagerBuilder, queries: &[Value]) -> Outcome<()> {
    let tools = builder.build()?;
    let start = ProcessTime::now();
    tools.search("index", 1).await;
    let indexing = start.elapsed();

    let (mut ranks, mut times) = (Vec::new(), Vec::new());
    for row in queries {
        let (query, right) = (field(row, "query")?, field(row, "tool")?);
        let start = ProcessTime::now();
        let hits = tools.search(query, 15).await;
        times.push(start.elapsed());
        ranks.extend(hits.iter().position(|hit| hit.name() == right));
    }
    times.sort();
    let percentile = |p: usize| {
        times
            .get(times.len() * p / 100)
            .ok_or("there are no queries")
    };
    let (median, slow) = (percentile(50)?, percentile(99)?);
    let recall =
        |k| 100.0 * ranks.iter().filter(|rank| **rank < k).count() as f64 / times.len() as f64;
    println!(
        "{label}: recall@1 {:.1}%, @5 {:.1}%, @15 {:.1}%",
        recall(1),
        recall(5),
        recall(15)
    );
    println!("  first search {indexing:.1?}, then median {median:.1?}, 99th percentile {slow:.1?}");
    Ok(())
}
