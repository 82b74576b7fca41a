"""Engines that run Databricks SQL, behind one small interface."""
